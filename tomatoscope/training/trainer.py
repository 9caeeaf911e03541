"""transformers' Trainer, with a budget in steps or minutes, averaged weights, and a best checkpoint."""

import copy
import json
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.utils import is_torch_tf32_available

from ..inference.runtimes.precision import has_fast_bfloat16, lower_precision
from .batches import Batch, Batches, as_pixel_values, process_count
from .norms import freeze_norms, with_true_statistics
from .objectives import OBJECTIVES
from .optimizer import build_optimizer, freeze_weights, rate_factor
from .recipe import Recipe
from .teacher import Teacher

RESUME_FILE = "resume.pt"  # written last, so a checkpoint that has it is whole
SAVE_EVERY_SECONDS = 240
LOG_LINES = 200
NORM_BATCHES = 12
MINING_SHARE = 0.4  # of the run; by then a model is fooled only by what is hard


@dataclass
class Progress:
    seconds: float = 0.0
    share: float = 0.0
    best: float = -math.inf


def last_checkpoint(out: Path) -> Path | None:
    whole = [path.parent for path in out.glob(f"checkpoints/checkpoint-*/{RESUME_FILE}")]
    return max(whole, key=lambda path: int(path.name.split("-")[1]), default=None)


class Supervisor(TrainerCallback):
    """Spends the budget, averages the weights, validates the average and keeps the best one in `out`."""

    def __init__(
        self, recipe: Recipe, model: Any, batches: Batches, out: Path, validate: Callable[[Any], dict[str, float]]
    ) -> None:
        self.recipe, self.model, self.batches, self.out, self.validate = recipe, model, batches, out, validate
        self.average = copy.deepcopy(model).eval().requires_grad_(False)
        self.progress = Progress()
        self.objective = OBJECTIVES[recipe.task]
        self.teacher: Teacher | None = None
        if recipe.teacher:
            self.teacher = self.objective.teacher(recipe.teacher, recipe.teacher_weight, model)

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self.average.to(args.device)
        self.batches.process, self.batches.first_step = args.process_index, state.global_step
        self._update_share(state)  # the budget may have grown since the run was saved
        self.pairs = [
            (mean, tensor)
            for mean, tensor in zip(self.average.state_dict().values(), self.model.state_dict().values(), strict=True)
            if tensor.is_floating_point()
        ]
        self.pairs = list({mean.data_ptr(): (mean, tensor) for mean, tensor in self.pairs}.values())  # tied weights
        if self.progress.share >= MINING_SHARE:
            self.batches.mine(self.average)
        self.clock = self.saved = time.monotonic()

    def _update_share(self, state: TrainerState) -> None:
        of_steps = state.global_step / (self.recipe.steps or math.inf)
        of_minutes = self.progress.seconds / 60 / (self.recipe.minutes or math.inf)
        self.batches.progress[0] = self.progress.share = min(max(of_steps, of_minutes), 1.0)

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        recipe, progress = self.recipe, self.progress
        means, tensors = map(list, zip(*self.pairs, strict=True))
        get_ema_multi_avg_fn(min(recipe.ema_decay, state.global_step / (state.global_step + 12)))(means, tensors, None)

        now = time.monotonic()
        clocks = torch.tensor([now - self.clock, now - self.saved], dtype=torch.float32)
        if args.world_size > 1:  # all processes must stop and save at the same step
            clocks = clocks.to(args.device)
            torch.distributed.broadcast(clocks, 0)
        self.clock, before = now, progress.share
        progress.seconds += float(clocks[0])
        self._update_share(state)

        def passed(marks: int) -> bool:
            return int(progress.share * marks) > int(before * marks)

        if before < MINING_SHARE <= progress.share:
            self.batches.mine(self.average)
        control.should_log = passed(LOG_LINES)
        control.should_training_stop = progress.share >= 1
        control.should_save = passed(recipe.validations) or float(clocks[1]) > SAVE_EVERY_SECONDS
        if control.should_save and not all(tensor.isfinite().all() for tensor in tensors):
            raise self._diverged(state)
        if passed(recipe.validations) and state.is_world_process_zero:
            self._keep_if_best(state)

    def _diverged(self, state: TrainerState) -> ValueError:
        return ValueError(
            f"Training diverged: by step {state.global_step} the model's numbers are no longer finite. "
            f"Lower the recipe's learning_rate from {self.recipe.learning_rate:g}, and train into a new folder."
        )

    def _keep_if_best(self, state: TrainerState) -> None:
        scores = self.validate(self.average)
        self._record(state, {"validation": scores})
        mean = sum(scores.values()) / max(len(scores), 1)
        if mean >= self.progress.best:
            self.progress.best = mean
            best = self.average
            if self.recipe.freeze_norms:
                sample = islice(copy.copy(self.batches), NORM_BATCHES)
                best = with_true_statistics(best, (as_pixel_values(batch["photos"]) for batch in sample))
            with TemporaryDirectory(dir=self.out) as staging:
                self.objective.save(best, Path(staging))
                for path in Path(staging).iterdir():
                    path.replace(self.out / path.name)

    def _record(self, state: TrainerState, values: dict[str, Any]) -> None:
        minutes = self.progress.seconds / 60
        with (self.out / "history.jsonl").open("a") as history:
            print(json.dumps({"step": state.global_step, "minutes": round(minutes, 2), **values}), file=history)
        shown = ", ".join(f"{name} {value:.4g}" for name, value in values.get("validation", values).items())
        print(f"{self.progress.share:4.0%}  {minutes:5.1f} min  step {state.global_step}  {shown}", flush=True)

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if not math.isfinite(kwargs["logs"].get("loss", 0)):
            raise self._diverged(state)
        if state.is_world_process_zero and "loss" in kwargs["logs"]:
            self._record(state, {name: kwargs["logs"][name] for name in ("loss", "learning_rate")})

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self.saved = time.monotonic()
        if state.is_world_process_zero:
            path = self.out / "checkpoints" / f"checkpoint-{state.global_step}" / RESUME_FILE
            content = {"model": self.model.state_dict(), "average": self.average.state_dict()}
            if self.teacher:
                content["teacher"] = self.teacher.state_dict()
            torch.save(content | {"progress": asdict(self.progress)}, path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)

    def resume(self, checkpoint: Path) -> None:
        content = torch.load(checkpoint / RESUME_FILE, map_location="cpu")
        self.model.load_state_dict(content["model"])
        self.average.load_state_dict(content["average"])
        if self.teacher:
            self.teacher.load_state_dict(content["teacher"])
        self.progress = Progress(**content["progress"])


@dataclass
class OneDeviceArguments(TrainingArguments):
    """Trainer would take the first GPU, and spread a batch over all with DataParallel, which cannot split labels."""

    chosen_device: str = "auto"

    @cached_property
    def _setup_devices(self) -> torch.device:
        default = super()._setup_devices
        if not self.chosen_device.startswith("cuda:") or process_count() > 1:  # torchrun gives each process its GPU
            return default
        self.distributed_state.device = device = torch.device(self.chosen_device)
        torch.cuda.set_device(device)
        return device

    @property
    def n_gpu(self) -> int:
        return min(super().n_gpu, 1)


class RecipeTrainer(Trainer):
    def __init__(self, supervisor: Supervisor, device: str) -> None:
        recipe, model = supervisor.recipe, supervisor.model
        # Unless Trainer is told that they are on the CPU, torchrun's processes never meet, and each trains alone.
        on_cpu = device == "cpu" or (device == "auto" and not torch.accelerator.is_available())
        args = OneDeviceArguments(
            output_dir=str(supervisor.out / "checkpoints"),
            chosen_device=device,
            max_steps=recipe.steps or 10**9,
            max_grad_norm=recipe.max_grad_norm,
            seed=recipe.seed,
            tf32=True if not on_cpu and is_torch_tf32_available() else None,
            use_cpu=on_cpu,
            save_strategy="no",
            logging_strategy="no",
            logging_nan_inf_filter=False,
            save_total_limit=2,
            ignore_data_skip=True,
            ddp_find_unused_parameters=True,
            disable_tqdm=True,
            report_to="none",
        )
        model.to(args.device, memory_format=torch.channels_last)
        if has_fast_bfloat16(args.device) and (args.device.type != "cpu" or supervisor.objective.half_on_cpu):
            lower_precision(model, args.device, torch.bfloat16, supervisor.objective.half_parts)
        if supervisor.teacher:
            supervisor.teacher.move_to(args.device)
        freeze_weights(model, recipe.frozen)
        optimizer = build_optimizer(model, recipe, supervisor.teacher)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda _: rate_factor(recipe, supervisor.progress.share)
        )
        super().__init__(
            model, args, train_dataset=supervisor.batches, callbacks=[supervisor], optimizers=(optimizer, schedule)
        )
        self.remove_callback(PrinterCallback)
        self.model_accepts_loss_kwargs = False
        self.supervisor = supervisor

    def compute_loss(self, model: Any, batch: Batch, *args: Any, **kwargs: Any) -> torch.Tensor:
        supervisor = self.supervisor
        if supervisor.recipe.freeze_norms:  # Trainer puts the whole model in training mode at each step
            freeze_norms(model)
        inputs = supervisor.batches.model_inputs(batch)
        outputs = model(**inputs)
        if supervisor.teacher is None:
            return outputs.loss
        supervisor.teacher.zero_grad()  # Trainer clears only the model's
        return outputs.loss + supervisor.teacher(inputs, outputs)

    def get_train_dataloader(self) -> DataLoader[Any]:
        workers = 0 if self.args.device.type == "cpu" else max(1, torch.get_num_threads() // self.args.world_size)
        on_cuda = self.args.device.type == "cuda"
        return DataLoader(self.supervisor.batches, batch_size=None, num_workers=workers, pin_memory=on_cuda)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        self.supervisor.resume(Path(resume_from_checkpoint))
