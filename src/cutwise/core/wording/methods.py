"""The methods behind the intervals, each with its name and the way that a paper cites it."""


class Method(str):
    """A method in words. `name` is the same without its qualifications, and `source` is for a paper."""

    name: str
    source: str

    @classmethod
    def of(cls, name: str, source: str = "", *, words: str | None = None) -> "Method":
        method = cls(words or name)
        method.name, method.source = name, source or name
        return method

    def qualified(self, qualification: str) -> "Method":
        return Method.of(self.name, self.source, words=f"{self}, {qualification}")


DELONG_WALD = Method.of("DeLong, Wald", "a Wald interval on the variance of DeLong et al. (1988)")
NEWCOMBE = Method.of("Newcombe score", "the score interval of Newcombe (2006)")
NEWCOMBE_SCALED = Method.of(
    NEWCOMBE.name,
    f"{NEWCOMBE.source}, scaled by the variance of DeLong et al. (1988)",
    words="Newcombe score, scaled by DeLong's variance",
)
WALD = Method.of("Wald")
CLOPPER_PEARSON = Method.of("Clopper-Pearson")
WILSON = Method.of("Wilson", "the score interval of Wilson (1927)")
WIDENED_WILSON = Method.of("widened Wilson", WILSON.source, words="Wilson's, widened for the choice of cut-off")
MOVER = Method.of("MOVER", "variance estimates recovery (Donner and Zou 2012)")
MOVER_FROM_WILSON = Method.of("MOVER from Wilson", MOVER.source)
ORDER_STATISTICS = Method.of(
    "order statistics and Jeffreys",
    "the binomial distribution of the cut-off's rank, combined with Jeffreys' posterior for the other class",
)
FROM_PLACEMENTS = Method.of("Wilson on placements", "a Wilson interval on the variance of truncated placement values")
MCNEMAR = Method.of("exact McNemar", "the exact test of McNemar (1947)")
MOVER_FROM_NEWCOMBE = Method.of("MOVER from Newcombe")
PAIRED_DELONG = Method.of("paired DeLong", "paired test of DeLong et al. (1988)")
UNPAIRED_DELONG = Method.of("unpaired DeLong", "unpaired test of DeLong et al. (1988), with Welch's degrees of freedom")
PERCENTILE_BOOTSTRAP = Method.of("percentile bootstrap", "percentiles of 400 stratified bootstrap resamples")
INVERTED_SCORE_TEST = Method.of("inverted score test", "inverting a score test of the two rates' difference")
ISOTONIC_LIKELIHOOD = Method.of(
    "isotonic profile likelihood", "the profile likelihood of a monotone risk curve (Banerjee and Wellner 2001)"
)

APPROXIMATE = "approximate"
BY_SUBJECT = "allowing for repeated subjects"
ON_EFFECTIVE_SIZES = "on effective sample sizes"
ALLOWING_FOR_THE_CHOICE = "allowing for the choice of cut-off"
WITH_LIMITS = "with score tests of the limits"
