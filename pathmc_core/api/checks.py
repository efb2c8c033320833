from pathmc_core.api.fitted import Fitted


class CheckQuestions(Fitted):
    pass
