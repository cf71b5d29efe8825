"""SmolVLM's image encoder in each engine: CPU seconds for a photo on one thread, in float32.

python benchmarks/image_encoder.py [--engines compile onnxruntime openvino] [--llama MODEL.gguf MMPROJ.gguf]

It needs onnx, onnxruntime and openvino, and llama-cpp-python for --llama. The engines take turns, so that a
busy machine slows all alike.
"""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers

from measure import machine
from mmtcheck.runtime.hardware import set_up

Encoder = Callable[[torch.Tensor], torch.Tensor]


class Layers(torch.nn.Module):
    """All of the encoder but for the embedding of its patches, which is 1% of its arithmetic."""

    def __init__(self, vision: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = vision.encoder

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        for layer in self.encoder.layers:
            patches = layer(patches, None)
        return patches


def compiled(layers: Layers, patches: torch.Tensor, folder: Path) -> Encoder:
    return torch.compile(layers, options={"freezing": True})


def exported(layers: Layers, patches: torch.Tensor, folder: Path) -> Path:
    path = folder / "encoder.onnx"
    if not path.exists():
        torch.onnx.export(layers, (patches,), path, input_names=["patches"], opset_version=20, dynamo=False)
    return path


def in_onnxruntime(layers: Layers, patches: torch.Tensor, folder: Path) -> Encoder:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported(layers, patches, folder), options)
    return lambda own: torch.from_numpy(session.run(None, {"patches": own.numpy()})[0])


def in_openvino(layers: Layers, patches: torch.Tensor, folder: Path) -> Encoder:
    import openvino

    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    model = openvino.Core().compile_model(exported(layers, patches, folder), "CPU", options)
    return lambda own: torch.from_numpy(model(own.numpy())[0])


def in_llama_cpp(model: str, projector: str, side: int) -> Callable[[], object]:
    """It takes pixels and gives the projected states, so it does 2% more, and its output cannot be compared."""
    import llama_cpp
    from llama_cpp import mtmd_cpp as mtmd

    text_model = llama_cpp.llama_model_load_from_file(model.encode(), llama_cpp.llama_model_default_params())
    options = mtmd.mtmd_context_params_default()
    options.n_threads, options.use_gpu = 1, False
    context = mtmd.mtmd_init_from_file(projector.encode(), text_model, options)
    pixels = (ctypes.c_uint8 * (3 * side**2))(*torch.randint(256, [3 * side**2]).tolist())
    photos = (mtmd.mtmd_bitmap_p_ctypes * 1)(mtmd.mtmd_bitmap_init(side, side, pixels))
    chunks, marker = mtmd.mtmd_input_chunks_init(), mtmd.mtmd_default_marker()
    mtmd.mtmd_tokenize(context, chunks, ctypes.byref(mtmd.mtmd_input_text(marker, len(marker), True, True)), photos, 1)
    parts = [mtmd.mtmd_input_chunks_get(chunks, number) for number in range(mtmd.mtmd_input_chunks_size(chunks))]
    tile = next(part for part in parts if mtmd.mtmd_input_chunk_get_type(part) == mtmd.MTMD_INPUT_CHUNK_TYPE_IMAGE)
    if mtmd.mtmd_encode_chunk(context, tile):
        raise SystemExit(f"llama.cpp cannot encode a photo with {projector}.")
    return partial(mtmd.mtmd_encode_chunk, context, tile)


ENGINES = {"compile": compiled, "onnxruntime": in_onnxruntime, "openvino": in_openvino}


@torch.no_grad()
def main(args: argparse.Namespace) -> None:
    set_up("cpu", 1)
    vision = transformers.AutoModelForImageTextToText.from_pretrained(
        args.model, dtype=torch.float32
    ).model.vision_model
    side = vision.config.image_size
    everywhere = torch.ones(1, side // vision.patch_size, side // vision.patch_size, dtype=torch.bool)
    patches = vision.embeddings(torch.rand(1, 3, side, side) * 2 - 1, everywhere).contiguous()
    layers = Layers(vision).eval()
    expected = layers(patches)
    encoders = {"PyTorch": partial(layers, patches)}
    with TemporaryDirectory() as folder:
        for name in args.engines:
            encoders[name] = partial(ENGINES[name](layers, patches, Path(folder)), patches)
        for name, encoder in encoders.items():
            print(f"{name} differs by {(encoder() - expected).norm() / expected.norm():.0e} of the output's norm")
        if args.llama:
            encoders["llama.cpp"] = in_llama_cpp(*args.llama, side)
        seconds: dict[str, list[float]] = {name: [] for name in encoders}
        for _ in range(args.repeats):
            for name, encoder in encoders.items():
                start = time.process_time()
                encoder()
                seconds[name].append(time.process_time() - start)
    print(machine())
    for name, own in seconds.items():
        ratio = statistics.median(seconds["PyTorch"]) / statistics.median(own)
        print(f"{name}: {statistics.median(own):.2f} s ({min(own):.2f} to {max(own):.2f}), ratio {ratio:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--engines", nargs="*", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--llama", nargs=2, metavar=("MODEL", "MMPROJ"), help="the model's two GGUF files")
    parser.add_argument("--repeats", type=int, default=3)
    main(parser.parse_args())
