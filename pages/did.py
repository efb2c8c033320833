"""Links to Before and after, which is one of the routes of Ask a question, open their project there."""

from components import session

session.go("guide")
