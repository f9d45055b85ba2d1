"""A transformer block from PyTorch, through TVM, as kernels for the 910B. Needs `pip install cce-core[tvm,torch]`."""

import torch
from torch import nn
from tvm.relax.frontend.torch import from_exported_program

import cce_core as cce


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, length, width = x.shape
        q, k, v = self.qkv(self.before_attention(x)).view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        mixed = torch.softmax(q @ k.transpose(-1, -2) * q.shape[-1] ** -0.5, -1) @ v
        x = x + self.out(mixed.transpose(1, 2).reshape(batch, length, width))
        return x + self.mlp(self.before_mlp(x))


torch.manual_seed(0)
block, x = Block(width=128, heads=4).eval(), torch.randn(2, 64, 128)

model = cce.compile_model(from_exported_program(torch.export.export(block, (x,))), "ascend910b")
y = model(x)  # in the simulator, since x is on the CPU

torch.testing.assert_close(y, block(x).detach(), rtol=1e-4, atol=1e-4)
print(model.table())
