"""The rows of the serving tables. They are columns of the clean tables, so that every night can afford them."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring.design import FeatureDesign
from gigsignal.hiring.serving_tables import SERVING_CONTRACTS, SERVING_EMPLOYERS, SERVING_PROFILES
from gigsignal.history.earnings import in_typical_amounts
from gigsignal.inputs.market import Market
from gigsignal.settings.input_tables import CONTRACTORS
from gigsignal.settings.own_columns import OwnColumn


def serving_state(market: Market, design: FeatureDesign) -> dict[str, DataFrame]:
    if design.typical_amounts is not None:
        market = in_typical_amounts(market, design.typical_amounts)
    columns = dict.fromkeys(map(OwnColumn.behind, design.attributes))
    own = [F.col(column.name).alias(column.feature) for column in columns if column.table == "contractors"]
    return {
        SERVING_CONTRACTS.name: market.contracts,
        SERVING_PROFILES.name: market.contractors.select(*CONTRACTORS.names, *own),
        SERVING_EMPLOYERS.name: market.pools.where("employer_id IS NOT NULL OR employer_country IS NOT NULL"),
    }
