"""The text of the SQL functions `invite` and `openings`. `answers/invitations.py` gives the same in Python."""

from gigsignal.matching.tables import INVITATIONS
from gigsignal.models.kind import FunctionContext
from gigsignal.reputation.ranking_sql import NO_POST
from gigsignal.spark.sql_text import ddl, literal, refusal

FUNCTIONS = ("invite", "openings")
FIGURES = ("rank", "probability", "expected_rating", "reason")
NO_MODEL = "The published run has no matching model. Give `gigsignal run` dated bids, with their hires."
NO_CONTRACTOR = "The published run has no bid, rating or invitation of contractor "
NAMING_CONTRACTORS = ("invitations", "reputations", "bid_scores")


def definition(name: str, identifier: str, context: FunctionContext) -> str:
    if name == "invite":
        key, other, order, naming, unknown = "post_id", "contractor_id", "rank", ["pools"], NO_POST
        comment = "Whom to invite to an open post, the likeliest hire first"
    else:
        key, other, order, naming = "contractor_id", "post_id", "probability DESC, post_id", list(NAMING_CONTRACTORS)
        comment, unknown = "The open posts that a contractor is suggested for, the likeliest first", NO_CONTRACTOR
    columns, asked = INVITATIONS.types(other, *FIGURES), f"{name}.{key}"

    def rows_of(table: str, selected: str) -> str:
        return f"SELECT {selected} FROM {context.tables[table]} t WHERE t.{key} = {asked}"

    if context.model_id:
        known = " UNION ALL ".join(rows_of(table, "1") for table in naming)
        check = refusal(len(columns), known, f"concat({literal(unknown)}, {asked})")
        query = f"SELECT * FROM ({rows_of(INVITATIONS.name, ', '.join(columns))} UNION ALL {check}) ORDER BY {order}"
    else:
        query = refusal(len(columns), "SELECT 1 WHERE FALSE", literal(NO_MODEL))
    return f"FUNCTION {identifier}({key} STRING) RETURNS TABLE ({ddl(columns)}) COMMENT '{comment}' RETURN {query}"
