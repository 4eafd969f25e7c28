"""The publications that the methods paragraphs cite."""

import re

REFERENCES = (
    "Banerjee M, Wellner JA (2001). Likelihood ratio tests for monotone functions. Annals of Statistics 29:1699-1731.",
    "Cox DR (1958). Two further applications of a model for binary regression. Biometrika 45:562-565.",
    "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 44:837-845.",
    "Donner A, Zou GY (2012). Closed-form confidence intervals for functions of the normal mean and standard "
    "deviation. Statistical Methods in Medical Research 21:347-359.",
    "Fay MP, Feuer EJ (1997). Confidence intervals for directly standardized rates: a method based on the gamma "
    "distribution. Statistics in Medicine 16:791-801.",
    "Greenland S, Mansournia MA (2015). Penalization, bias reduction, and default priors in logistic and related "
    "categorical and survival regressions. Statistics in Medicine 34:3133-3143.",
    "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics "
    "6:65-70.",
    "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal of the American "
    "Statistical Association 53:457-481.",
    "MacKay DJC (1992). Bayesian interpolation. Neural Computation 4:415-447.",
    "McClish DK (1989). Analyzing a portion of the ROC curve. Medical Decision Making 9:190-195.",
    "McNemar Q (1947). Note on the sampling error of the difference between correlated proportions or percentages. "
    "Psychometrika 12:153-157.",
    "Newcombe RG (2006). Confidence intervals for an effect size measure based on the Mann-Whitney statistic. Part 2: "
    "asymptotic methods and evaluation. Statistics in Medicine 25:559-573.",
    "Rao JNK, Scott AJ (1984). On chi-squared tests for multiway contingency tables with cell proportions estimated "
    "from survey data. Annals of Statistics 12:46-60.",
    "Uno H, Cai T, Tian L, Wei LJ (2007). Evaluating prediction rules for t-year survivors with censored regression "
    "models. Journal of the American Statistical Association 102:527-537.",
    "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating prediction models. Medical "
    "Decision Making 26:565-574.",
    "Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the American "
    "Statistical Association 22:209-212.",
    "Youden WJ (1950). Index for rating diagnostic tests. Cancer 3:32-35.",
)


def references_in(text: str) -> list[str]:
    """The references that a text cites by first author and year.

    >>> references_in("a score interval (Wilson 1927)")[0][:16]
    'Wilson EB (1927)'
    """

    def is_cited(reference: str) -> bool:
        author, year = reference.split()[0], reference.partition("(")[2][:4]
        return bool(re.search(rf"\b{author}\b\D{{1,20}}{year}", text))

    return list(filter(is_cited, REFERENCES))
