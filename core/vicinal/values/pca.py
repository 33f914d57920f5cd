"""What a caller asks of PCA."""

from dataclasses import dataclass
from numbers import Integral, Real

from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.options import flag, real_number, whole_number


@dataclass(frozen=True)
class Pca:
    """`keep` is a number of components, or below 1, the share of the variance that they must exceed."""

    keep: float
    whiten: bool = False

    @classmethod
    def checked(cls, pca: object, whiten: object) -> "Pca | None":
        whiten = flag("whiten", whiten)
        if pca is None:
            if whiten:
                raise InvalidInput("whiten scales principal components: give pca too")
            return None
        if isinstance(pca, Integral):
            return cls(whole_number("pca", pca, 1), whiten)
        if not isinstance(pca, Real) or not 0 < (share := real_number("pca", pca)) < 1:
            raise InvalidInput(
                "pca must be a whole number of components, such as 2, or a share of the variance "
                f"between 0 and 1, such as 0.95, not {quoted(pca)}"
            )
        return cls(share, whiten)
