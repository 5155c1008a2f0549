"""The engine for one or more workers, on DeepSpeed."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import deepspeed
import torch
from deepspeed.utils import (
    safe_get_full_optimizer_state,
    safe_set_full_fp32_param,
    safe_set_full_optimizer_state,
)
from torch import Tensor, nn

from components.base.errors import InputError
from components.training.config import TrainConfig
from components.training.engine import ComputeLoss, Engine, OptimizerState


class _Objective(nn.Module):
    """DeepSpeed must see the forward pass, and each phase of training has its own."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, compute_loss: ComputeLoss) -> Tensor:
        return compute_loss()


class DeepSpeedEngine(Engine):
    """Needs an initialised process group. Weights stay fp32: the loop applies autocast."""

    def __init__(self, model: nn.Module, config: TrainConfig) -> None:
        super().__init__(model, config)
        self.rank, self.workers = torch.distributed.get_rank(), torch.distributed.get_world_size()
        self._sharded, self._shards_weights = config.zero_stage > 0, config.zero_stage == 3
        self._parts = config.accumulate
        # ZeRO-2 adds up the workers' gradients by the order in which autograd finishes them.
        self._needs_one_order = config.zero_stage == 2 and self.workers > 1
        self._has_lstm = any(isinstance(layer, nn.RNNBase) for layer in model.modules())
        # On a CPU, DeepSpeed would otherwise spend a minute compiling C++, or fail without g++.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        settings = {
            "train_micro_batch_size_per_gpu": 1,
            "gradient_accumulation_steps": config.accumulate,
            "gradient_clipping": config.clip_norm,
            "zero_optimization": {"stage": config.zero_stage, "reduce_bucket_size": 2**24},
            "zero_allow_untested_optimizer": True,
        }
        self._deepspeed, *_ = deepspeed.initialize(
            model=_Objective(model), optimizer=self._optimizer, config=settings
        )
        # A lone worker would copy every gradient twice, to exchange it with itself.
        self._deepspeed.enable_backward_allreduce = self._sharded or self.workers > 1

    def whole_weights(self, frozen_too: bool = True) -> AbstractContextManager[object]:
        weights = self._model.parameters() if frozen_too else self._parameters.values()
        gathered: AbstractContextManager[object] = deepspeed.zero.GatheredParameters(
            list(weights), enabled=self._shards_weights
        )
        return gathered

    def finish(self) -> None:
        if self._shards_weights:
            with self.whole_weights():
                whole = [weights.data.clone() for weights in self._model.parameters()]
            for weights, values in zip(self._model.parameters(), whole, strict=True):
                weights.data = values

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
        self._set_learning_rate(0.0)
        for _ in range(self._parts):
            with self.whole_weights(frozen_too=False):
                self._deepspeed.backward(self._deepspeed(self._no_loss))
            self._deepspeed.step()
        if self._shards_weights:
            for name, parameter in self._parameters.items():
                safe_set_full_fp32_param(parameter, weights[name].to(parameter.device))
            with deepspeed.zero.GatheredParameters(list(self._parameters.values()), 0):
                self._model.load_state_dict(weights)
        else:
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

    def _read(self, weights: Tensor) -> Tensor:
        with deepspeed.zero.GatheredParameters([weights], enabled=self._shards_weights):
            return super()._read(weights)

    def _write(self, weights: Tensor, values: Tensor) -> None:
        if self._sharded:
            safe_set_full_fp32_param(weights, values)
        with deepspeed.zero.GatheredParameters([weights], 0, enabled=self._shards_weights):
            super()._write(weights, values)

    def _one_path_through_lstms(self) -> AbstractContextManager[object]:
        """On a CPU, only a worker whose clips are all equally long would take oneDNN's."""
        if self._needs_one_order and self._has_lstm:
            return torch.backends.mkldnn.flags(False, None, None, None)
        return nullcontext()

    def _require_one_order(self, device: torch.device) -> None:
        mark = hash(tuple(self._reached)) % 2**40
        if self.sum_over_workers(torch.tensor(mark, device=device)) != mark * self.workers:
            raise InputError(
                "This model's workers used its layers in different orders, and "
                "train.zero_stage=2 would then add up the wrong gradients. Set it to 1."
            )

    def _no_loss(self) -> Tensor:
        return 0 * torch.stack([weights.sum() for weights in self._parameters.values()]).sum()

    def _update(self, parts: Sequence[ComputeLoss]) -> Tensor:
        losses = []
        for compute_loss in parts:
            with self._one_path_through_lstms():
                losses.append((loss := self._deepspeed(compute_loss)).detach())
            self._deepspeed.backward(loss * self.workers * len(parts))  # it takes their mean
            if self._needs_one_order:
                self._require_one_order(loss.device)
            if not self._deepspeed.enable_backward_allreduce:
                self._fill_unused_gradients()
            with self._idle_weights_held() if len(losses) == len(parts) else nullcontext():
                self._deepspeed.step()  # which waits for the last part
        return torch.stack(losses).sum()
