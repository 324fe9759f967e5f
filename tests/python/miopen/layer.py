"""A convolution layer on a device, with PyTorch's answer for each pass."""

import ctypes as c

import torch
from accuracy import exact
from client import Performance, Solution, ask, call, create, scalar


class Pass:
    def __init__(self, layer, name, first, second, like, expected):
        self.session, self.conv, self.name = layer.session, layer.conv, name
        self.first, self.second, self.like, self.expected = first, second, like, expected
        self.offset = layer.offset
        self.output = self.session.blank(like, self.offset)
        # The forward pass takes w first in its queries and in immediate mode.
        self.swapped = (second, first) if name == "Forward" else (first, second)
        self.query = [self.session.handle, *(tensor.descriptor for tensor in self.swapped)]
        self.query += [self.conv, self.output.descriptor]

    def workspace_size(self):
        return ask(c.c_size_t, f"Convolution{self.name}GetWorkSpaceSize", *self.query)

    def find(self, wanted=1, size=None, exhaustive=False):
        size = self.workspace_size() if size is None else size
        results, count = (Performance * wanted)(), c.c_int()
        operands = self.session.handle, self.first, self.second, self.conv, self.output
        rest = wanted, c.byref(count), results, self.session.workspace(size), size, exhaustive
        call(f"FindConvolution{self.name}Algorithm", *operands, *rest)
        return results[: count.value]

    def run(self, algorithm, size, alpha=1, beta=0, before=None):
        session, dtype = self.session, self.like.dtype
        output = session.blank(self.like, self.offset) if before is None else session.put(before)
        workspace = session.workspace(size)
        inputs = session.handle, scalar(alpha, dtype), self.first, self.second, self.conv
        rest = algorithm, scalar(beta, dtype), output, workspace, size
        call(f"Convolution{self.name}", *inputs, *rest)
        return output.get()

    def solutions(self):
        most = ask(c.c_size_t, f"Convolution{self.name}GetSolutionCount", *self.query)
        solutions, count = (Solution * most)(), c.c_size_t()
        call(f"Convolution{self.name}GetSolution", *self.query, most, c.byref(count), solutions)
        assert count.value == most
        return list(solutions)

    def run_solution(self, solution):
        output = self.session.blank(self.like, self.offset)
        workspace = self.session.workspace(solution.workspace)
        operands = self.session.handle, *self.swapped, self.conv, output
        call(
            f"Convolution{self.name}Immediate",
            *operands,
            workspace,
            solution.workspace,
            solution.id,
        )
        return output.get()


class Layer:
    def __init__(
        self,
        session,
        x,
        w,
        *,
        pad=0,
        stride=1,
        dilation=1,
        groups=1,
        mode=0,
        extra=0,
        dtype=torch.float32,
        layout=torch.Tensor.contiguous,
        offset=0,
    ):
        self.session, self.offset, axes = session, offset, len(x) - 2
        pad, stride, dilation, extra = (
            [value] * axes if isinstance(value, int) else value
            for value in (pad, stride, dilation, extra)
        )
        self.conv = create("ConvolutionDescriptor")
        call("InitConvolutionNdDescriptor", self.conv, axes, pad, stride, dilation, mode)
        call("SetConvolutionGroupCount", self.conv, groups)
        call("SetTransposeConvNdOutputPadding", self.conv, axes, extra)

        x, w = (layout(torch.randn(shape).to(dtype)) for shape in (x, w))
        exact_x, exact_w = (value.requires_grad_() for value in exact(x.clone(), w.clone()))
        y = torch.convolution(
            exact_x, exact_w, None, stride, pad, dilation, mode == 1, extra, groups
        )
        dy = layout(torch.randn(y.shape).to(dtype))
        y.backward(dy.double())
        self.x, self.w, self.dy = (session.put(value, offset) for value in (x, w, dy))
        self.passes = [
            Pass(self, "Forward", self.x, self.w, dy, y.detach()),
            Pass(self, "BackwardData", self.dy, self.w, x, exact_x.grad),
            Pass(self, "BackwardWeights", self.dy, self.x, w, exact_w.grad),
        ]
