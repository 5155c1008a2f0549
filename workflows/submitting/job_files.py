"""What a command that is sent to a cluster needs from this machine."""

import os
import re
from pathlib import Path
from typing import Any

from components.base.digest import digest
from components.io.files import read_text
from components.io.locations import location
from components.methods.registry import allow_method, is_outside_method, trusted_methods
from components.model_folder.folder import is_model_folder
from components.settings.reading import parse_overrides, read_yaml
from components.settings.trees import flattened
from infra.home import is_model_reference
from workflows.captioning.pretrained import is_pretrained
from workflows.config.shipped import shipped
from workflows.config.user_code import user_modules
from workflows.features.assets import asset_fields

_YAML = (".yaml", ".yml")

_KEY_OF_A_FILE = re.compile(r".*(word_vectors|network|files)")


class JobFiles:
    """Each method takes an argument as the user gave it, and returns what the job is given."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.read: list[Path] = []
        self.written: list[Path] = []
        self._folders: list[Path] = []  # of the user's recipes, beside which their code may be

    def input(self, name: str) -> str:
        return self._noted(name, self.read)

    def output(self, name: str) -> str:
        return self._noted(name, self.written)

    def model(self, name: str) -> str:
        for method in trusted_methods():  # which the model may be one of
            self._with_code(method)
        if not isinstance(location(name), Path):  # only the cluster may have the bucket's keys
            return name
        is_elsewhere = is_model_reference(name) or is_pretrained(name)
        return name if is_elsewhere and not os.path.exists(name) else self.input(name)

    def preset(self, name: str) -> str:
        """Takes a recipe, study or feature set. The user's own file travels with the job."""
        self._with_code(name)
        if not isinstance(path := location(name), Path):
            return name
        if is_model_folder(path) or is_model_folder(path.parent):
            return self.input(name)  # to repeat a run, its whole folder may be needed
        if not name.lower().endswith(_YAML):
            return name
        stays = not path.is_absolute() and ".." not in path.parts
        sent = name if stays else f"sent/{digest(str(path.resolve()))}/{path.name}"
        if sent not in self.files:
            self._folders.append(path.parent)
            tree, self.files[sent] = read_yaml(path), read_text(path)
            self.files[sent] = self._with_files(self.files[sent], tree)
        return sent

    def override(self, text: str) -> str:
        key, _, value = text.partition("=")
        return f"{key}={self._with_files(value, parse_overrides([text]))}"

    def _with_files(self, text: str, tree: dict[str, Any]) -> str:
        """With each file that the settings name, as the cluster finds it."""
        renamed = {}
        for key, value in flattened(tree):
            for name in value if isinstance(value, list) else [value]:
                if isinstance(name, str) and name.lower().endswith(_YAML):
                    renamed[name] = self.preset(name)
                elif key.endswith(("method", "recipe")):
                    self._with_code(str(name))
                elif self._names_a_file(key) and os.path.exists(os.path.expanduser(str(name))):
                    renamed[str(name)] = self.input(str(name))
        whole_names = rf"(?<![\w./~-])({'|'.join(map(re.escape, renamed))})(?![\w./:-])"
        return re.sub(whole_names, lambda found: renamed[found[1]], text) if renamed else text

    def _names_a_file(self, key: str) -> bool:
        endings = tuple(name.rpartition(".")[2] for name in asset_fields())
        return bool(_KEY_OF_A_FILE.fullmatch(key)) or key.endswith(endings)

    def _with_code(self, method: str) -> None:
        """Adds the source files of a user's method, which the job finds in its own folder."""
        if method not in shipped("recipes") and is_outside_method(method):
            allow_method(method, self._folders)
            for name, module in user_modules(method).items():
                self.files[name] = Path(str(module.__file__)).read_text(encoding="utf-8")

    def _noted(self, name: str, paths: list[Path]) -> str:
        if not isinstance(path := location(name), Path):
            return name
        paths.append(path.absolute())
        return str(paths[-1])
