"""Case restoration, after section 3 of Munro, Ler and Patrick (2003). See docs/case.md."""

from mbner.casing.preprocessor import CasePreprocessor

__all__ = ["CasePreprocessor"]
