# mypy: ignore-errors
"""OLD: pydantic's methods on the dataclasses that were sections. This file goes once nobody calls them."""

import dataclasses
import importlib


class WasSection:
    def model_dump(self, **options):
        declared = importlib.import_module("cephra.ra.declared")
        return declared._as_section(declared.Nested(type(self)), self).model_dump(**options)

    def model_copy(self, update):
        return dataclasses.replace(self, **update)

    @classmethod
    def model_validate(cls, given):
        return importlib.import_module("cephra.ra.declared").validate(cls, given)

    def __iter__(self):
        declared = importlib.import_module("cephra.ra.declared")
        return iter((name, getattr(self, name)) for name in declared.Nested(type(self)).settings)
