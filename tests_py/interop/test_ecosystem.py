"""Real packages that take tensors: safetensors, einops, matplotlib and tensorboardX."""

import textwrap

import pytest


def launched(code):
    return ["-m", "gotensor", "-c", textwrap.dedent(code)]


def test_safetensors_saves_and_loads_every_dtype(run_python, device):
    run_python(
        launched(f"""
        import safetensors, safetensors.numpy, torch
        from safetensors.torch import load, load_file, load_model, save, save_file, save_model

        names = "bool uint8 int8 int16 int32 int64 half bfloat16 float double cfloat".split()
        grid = torch.arange(6).view(3, 2)
        saved = {{name: grid.to("{device}", getattr(torch, name)) for name in names}}
        saved |= {{"scalar": torch.tensor(2.5), "empty": torch.ones(0, 3)}}
        save_file(saved, "all", metadata={{"format": "pt"}})
        unmapped = load_file("all", backend="pread")
        for loaded in load_file("all", device="{device}"), unmapped, load(save(saved)):
            assert loaded.keys() == saved.keys()
            for name, tensor in loaded.items():
                assert (tensor.dtype, tensor.shape) == (saved[name].dtype, saved[name].shape)
                assert tensor.tolist() == saved[name].tolist()
                tensor.zero_()
        with safetensors.safe_open("all", "pt", device="{device}") as file:
            assert file.get_tensor("half").device.type == "{device}"
            assert file.get_slice("bfloat16")[1:, 1].tolist() == [3, 5]
        with safetensors.safe_open("all", "np") as file:
            assert file.get_tensor("int16").tolist() == grid.tolist()

        def tied():
            model = torch.nn.Sequential(torch.nn.Embedding(3, 2), torch.nn.Linear(2, 3))
            model[1].weight = model[0].weight
            return model

        first, second = tied(), tied()
        save_model(first, "model")
        load_model(second, "model")
        assert torch.equal(first(grid // 2), second(grid // 2))
        """)
    )


def test_einops_gives_numpys_results_and_gradients(run_python):
    run_python(
        launched("""
        import einops, numpy as np, torch
        from einops.layers.torch import EinMix, Rearrange, Reduce

        x = torch.rand(2, 4, 6, dtype=torch.double, requires_grad=True)
        calls = [
            lambda x: einops.rearrange(x, "b h (w k) -> (k b) w h", k=2),
            lambda x: einops.rearrange([x, x], "n b h w -> b (n h) w"),
            lambda x: einops.repeat(x, "b h w -> b (h 2) w c", c=3),
            lambda x: einops.einsum(x, x, "b i k, b j k -> b i j"),
            lambda x: einops.unpack(*einops.pack([x, x[:, 0]], "b * w"), "b * w")[1],
            *(
                lambda x, how=how: einops.reduce(x, "b h (w 2) -> w b", how)
                for how in ("min", "max", "sum", "mean", "prod")
            ),
        ]
        for call in calls:
            np.testing.assert_allclose(einops.asnumpy(call(x)), call(einops.asnumpy(x)))
        model = torch.nn.Sequential(
            Rearrange("b h w -> b w h"),
            EinMix("b w h -> b w c", weight_shape="h c", bias_shape="c", h=4, c=3),
            Reduce("b w c ->", "sum"),
        ).double()
        model(x).backward()
        assert model[1].bias.grad.flatten().tolist() == [12] * 3
        assert torch.allclose(x.grad[0, :, 0], model[1].weight.sum(1))
        """)
    )


@pytest.mark.parametrize("launcher", [[], ["-m", "gotensor"]], ids=["imported", "launched"])
def test_matplotlib_draws_tensors_as_it_draws_arrays(run_python, launcher):
    program = """
        import gotensor, numpy as np
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        def drawing(convert):
            gotensor.manual_seed(0)
            x, image = gotensor.randn(30), gotensor.rand(3, 5, 4)
            figure = Figure(figsize=(4, 3))
            lines, picture, histogram, dots = figure.subplots(2, 2).flat
            lines.plot(convert(x))
            lines.plot(convert(gotensor.arange(15)), convert(x.view(15, 2)))
            lines.plot([convert(value) for value in x[::2]])
            picture.imshow(convert(image.permute(1, 2, 0)))
            picture.imshow(convert(image[0]), alpha=0.5)
            histogram.hist(convert(x), bins=5)
            dots.scatter(convert(x), convert(x * x), c=convert(x > 0), s=convert(x.abs()))
            canvas = FigureCanvasAgg(figure)
            canvas.draw()
            return np.asarray(canvas.buffer_rgba())

        assert np.array_equal(drawing(lambda tensor: tensor), drawing(gotensor.Tensor.numpy))
    """
    run_python([*launcher, "-c", textwrap.dedent(program)])


def test_summary_writer_logs_tensors(run_python, device):
    run_python(
        launched(f"""
        import pathlib, torch
        from tensorboardX.proto.event_pb2 import Event
        from torch.utils.tensorboard import SummaryWriter

        x = torch.tensor([0.25, 0.5, 1], device="{device}", requires_grad=True)
        image = torch.rand(3, 4, 5)
        with SummaryWriter(comment="-trial") as writer:
            writer.add_scalar("loss", x.sum(), global_step=torch.tensor(7))
            writer.add_histogram("weights", x.bfloat16(), 7)
            writer.add_image("image", img_tensor=image)
            writer.add_images("images", [image, image])
            writer.add_text("note", "text")
            writer.add_pr_curve("curve", x > 0.3, x)
            writer.add_scalars("both", {{"first": x[0], "second": x[1:2]}}, 7)
            writer.add_hparams({{"rate": x[0], "name": None}}, {{"best": x[1]}}, run_name="run")
            writer.add_embedding(image[0], metadata=torch.arange(4))

        folder = pathlib.Path(writer.log_dir)
        assert folder.parent.name == "runs" and folder.name.endswith("-trial")
        logged = {{}}
        for path in folder.rglob("events*"):
            records = path.read_bytes()
            while records:
                end = 12 + int.from_bytes(records[:8], "little")
                event, records = Event.FromString(records[12:end]), records[end + 4 :]
                logged |= {{value.tag: (event.step, value) for value in event.summary.value}}
        assert (logged["loss"][0], logged["loss"][1].simple_value) == (7, 1.75)
        assert logged["weights"][1].histo.sum == 1.75
        assert (logged["image"][1].image.width, logged["images"][1].image.width) == (5, 10)
        assert logged["best"][1].simple_value == 0.5
        assert {{"both", "curve", "note/text_summary"}} <= logged.keys()
        assert next(folder.rglob("metadata.tsv")).read_text().split() == list("0123")
        """)
    )


def test_hparams_gives_summaries_for_a_file(run_python):
    run_python(
        launched("""
        import torch
        from torch.utils.tensorboard.summary import hparams

        experiment, start, end = hparams({"rate": torch.tensor(0.5), "unset": None}, {"loss": 1})
        assert b"loss" in experiment.SerializeToString()
        assert b"rate" in start.SerializeToString() and b"unset" not in start.SerializeToString()
        """)
    )


def test_flush_writes_every_event_so_far(run_python):
    run_python(
        launched("""
        import pathlib, pytest
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter("logs") as writer:
            (path,) = pathlib.Path("logs").iterdir()
            for step in range(50):
                writer.add_scalar("loss", 1, step)
                writer.flush()
                assert path.read_bytes().count(b"loss") == step + 1
            with pytest.raises(NotImplementedError):
                writer.add_scalar("note", "text")
        """)
    )


def test_missing_writer_library_names_the_extra(run_python):
    program = "import sys; sys.modules['tensorboardX'] = None; import gotensor.utils.tensorboard"
    assert "extra `tensorboard`" in run_python(program, status=1).stderr
