"""The ten element types, by the word that starts their legacy names."""

import gotensor

DTYPES = {
    "Bool": gotensor.bool,
    "Byte": gotensor.uint8,
    "Char": gotensor.int8,
    "Short": gotensor.int16,
    "Int": gotensor.int32,
    "Long": gotensor.int64,
    "Half": gotensor.float16,
    "BFloat16": gotensor.bfloat16,
    "Float": gotensor.float32,
    "Double": gotensor.float64,
}


def legacy_class(name, device):
    """A class such as FloatTensor or ByteStorage, from the device's module."""
    return getattr(gotensor.cuda if device == "cuda" else gotensor, name)
