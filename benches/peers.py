"""The other engines, in each precision that they offer on this processor."""

import functools
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Or OpenVINO and NNCF would report their use to Intel, starting with the import.
os.environ.update(CI="true", NNCF_CI="1")

import numpy as np
import onnx
import onnxruntime
import openvino
import run_ncnn
from pack import Floats, Network, Run
from run_ncnn import extract
from to_ncnn import Ncnn
from to_onnx import Onnx


@dataclass(frozen=True)
class Peers:
    """Models are built once, into `folder`. `samples` calibrate those in int8."""

    network: Network
    samples: list[Floats]
    folder: Path

    def in_floats(self, threads: int) -> Iterator[tuple[str, Run]]:
        yield "ONNX Runtime f32", onnx_runtime(self.onnx(), threads)
        offered = openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        for name, precision in [("FP32", "f32"), ("BF16", "bf16"), ("FP16", "f16")]:
            if name in offered:
                yield f"OpenVINO {precision}", open_vino(self.onnx(), threads, precision)
        for precision in ("f32", "bf16", "fp16"):
            yield f"ncnn {precision}", self.ncnn("floats", threads, precision)

    def in_int8(self, threads: int) -> Iterator[tuple[str, Run]]:
        yield "ONNX Runtime int8", onnx_runtime(self.onnx_int8(), threads)
        yield "OpenVINO int8", open_vino(self.openvino_int8(), threads)
        yield "ncnn int8", self.ncnn("int8", threads, "fp16")

    @property
    def is_transformer(self) -> bool:
        return any(kind == "attention" for kind, _ in self.network.operators)

    def built(self, name: str, build: Callable[[Path], object]) -> Path:
        path, mark = self.folder / name, self.folder / f"{name}.done"
        if not mark.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            build(path)
            mark.touch()
        return path

    def onnx(self) -> Path:
        return self.built("floats.onnx", lambda path: onnx.save(Onnx(self.network).model(), path))

    def onnx_int8(self) -> Path:
        """As its manual advises: dynamic for a transformer, and static for convolutions."""
        from onnxruntime import quantization

        feeds = iter({"picture": sample} for sample in self.samples)

        class Reader:
            def get_next(self) -> dict[str, Floats] | None:
                return next(feeds, None)

        def build(path: Path) -> None:
            logging.disable(logging.WARNING)
            if self.is_transformer:
                quantization.quantize_dynamic(self.onnx(), path, ["MatMul"], per_channel=True)
            else:
                unsigned = {"activation_type": quantization.QuantType.QUInt8}
                quantization.quantize_static(
                    self.onnx(), path, Reader(), per_channel=True, **unsigned
                )

        return self.built("int8.onnx", build)

    def openvino_int8(self) -> Path:
        def build(path: Path) -> None:
            import nncf

            kind = nncf.ModelType.TRANSFORMER if self.is_transformer else None
            model, samples = openvino.Core().read_model(self.onnx()), nncf.Dataset(self.samples)
            model = nncf.quantize(model, samples, subset_size=len(self.samples), model_type=kind)
            openvino.save_model(model, path, compress_to_fp16=False)

        return self.built("openvino.xml", build)

    def ncnn(self, name: str, threads: int, precision: str) -> Run:
        def build(stem: Path) -> None:
            model = Ncnn(self.network, self.ncnn_peaks() if name == "int8" else None)
            model.save(stem)
            stem.write_text(" ".join(model.outputs))

        stem = self.built(name, build)
        net = run_ncnn.load(stem, threads, precision)
        return functools.partial(extract, net, stem.read_text().split(), lambda blobs: blobs[0])

    def ncnn_peaks(self) -> dict[str, float]:
        names = Ncnn(self.network).convolved
        net = run_ncnn.load(self.folder / "floats", 2, "f32")
        net.opt.lightmode = False

        def peaks(blobs: list[Floats]) -> Floats:
            return np.array([np.abs(blob).max() for blob in blobs])

        highest = np.max([extract(net, names, peaks, sample) for sample in self.samples], 0)
        return dict(zip(names, highest.tolist(), strict=True))


def onnx_runtime(model: Path, threads: int) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda picture: session.run(None, {"picture": picture})[0]


def open_vino(model: Path, threads: int, precision: str | None = None) -> Run:
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": str(threads)}
    settings |= {"INFERENCE_PRECISION_HINT": precision} if precision else {}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda picture: request.infer([picture], share_inputs=True, share_outputs=True)[0]
