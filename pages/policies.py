"""Act on a schedule, or when it is needed?"""

import streamlit as st

from components import session
from components.policy.form import policies_form
from components.policy.results import show_results

st.title("Policies")
st.caption("Act on a schedule, or when it is needed? Play each way of deciding through time, and see what follows.")

fitted = session.require_fit()
with session.showing_errors():
    show_results(fitted, policies_form(fitted.fit.model))
