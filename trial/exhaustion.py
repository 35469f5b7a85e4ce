"""Fills the GPU until the driver refuses, and checks that the program can carry on."""

import gotensor
from gotensor import cuda


def main() -> None:
    kept = gotensor.arange(4.0, device="cuda")
    piece, held = cuda.get_device_properties(0).total_memory // 16, []
    try:
        for _ in range(17):
            held.append(gotensor.empty(piece, dtype=gotensor.uint8, device="cuda"))
    except gotensor.OutOfMemoryError as error:
        print(f"After {len(held)} sixteenths: {error}")
    else:
        raise AssertionError("the GPU gave more memory than it has")

    # No cached piece is large enough, so the cache has to go back to the driver.
    count = len(held)
    held.clear()
    large = gotensor.empty(piece * (count - 1), dtype=gotensor.uint8, device="cuda")
    assert large[-3:].fill_(7).tolist() == [7, 7, 7]
    assert (kept + 1).tolist() == [1, 2, 3, 4]
    print(f"Then one tensor of {count - 1} sixteenths fitted, and the GPU still computes.")


if __name__ == "__main__":
    main()
