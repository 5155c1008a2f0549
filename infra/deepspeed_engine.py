"""The engine for one or more workers, on DeepSpeed."""

from collections.abc import Callable

import deepspeed
import torch
from deepspeed.utils import safe_get_full_optimizer_state, safe_set_full_optimizer_state
from torch import Tensor, nn

from components.training.config import TrainConfig
from components.training.engine import Engine, OptimizerState


class _Objective(nn.Module):
    """DeepSpeed must see the forward pass, and each phase of training has its own."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, compute_loss: Callable[[], Tensor]) -> Tensor:
        return compute_loss()


class DeepSpeedEngine(Engine):
    """Needs an initialised process group. Weights stay fp32: the loop applies autocast."""

    def __init__(self, model: nn.Module, config: TrainConfig) -> None:
        super().__init__(model, config)
        self.rank, self.workers = torch.distributed.get_rank(), torch.distributed.get_world_size()
        self._sharded = config.zero_stage > 0
        # On a CPU, DeepSpeed would otherwise spend a minute compiling C++, or fail without g++.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        settings = {
            "train_micro_batch_size_per_gpu": 1,
            "gradient_clipping": config.clip_norm,
            "zero_optimization": {"stage": config.zero_stage, "reduce_bucket_size": 2**24},
            "zero_allow_untested_optimizer": True,
        }
        self._deepspeed, *_ = deepspeed.initialize(
            model=_Objective(model), optimizer=self._optimizer, config=settings
        )
        # A lone worker would copy every gradient twice, to exchange it with itself.
        self._deepspeed.enable_backward_allreduce = self._sharded or self.workers > 1

    def sum_over_workers(self, values: Tensor) -> Tensor:
        torch.distributed.all_reduce(values)
        return values

    def optimizer_state(self) -> OptimizerState:
        if not self._sharded:
            return super().optimizer_state()
        return {
            f"{name}/{key}": safe_get_full_optimizer_state(parameter, key) if shard.dim() else shard
            for name, parameter in self._parameters.items()
            for key, shard in self._shard_state().items()
        }

    def load_state(self, weights: dict[str, Tensor], state: OptimizerState) -> None:
        if not self._sharded:
            return super().load_state(weights, state)
        # The shards' state exists only after a step, so take one that changes nothing.
        self.step(lambda: 0 * torch.stack([p.sum() for p in self._parameters.values()]).sum(), 0.0)
        self._model.load_state_dict(weights)
        self._deepspeed.optimizer.refresh_fp32_params()
        for path, value in state.items():
            name, key = path.rsplit("/", 1)
            if key == "step":
                self._shard_state()[key].copy_(value)
            else:
                safe_set_full_optimizer_state(self._parameters[name], value, key)

    def _shard_state(self) -> dict[str, Tensor]:
        """Under ZeRO, the optimiser has one flat parameter: this worker's shard."""
        return next(iter(self._optimizer.state.values()), {})

    def _update(self, compute_loss: Callable[[], Tensor]) -> Tensor:
        loss: Tensor = self._deepspeed(compute_loss)
        self._deepspeed.backward(loss * self.workers)  # DeepSpeed averages over the workers
        if not self._deepspeed.enable_backward_allreduce:
            self._fill_unused_gradients()
        self._deepspeed.step()
        return loss
