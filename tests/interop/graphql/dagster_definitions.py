"""What the Dagster server holds: one asset."""

from dagster import AssetSpec, Definitions

definitions = Definitions(assets=[AssetSpec("orders")])
