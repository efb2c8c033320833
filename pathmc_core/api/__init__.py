"""PathModel and AdjustmentModel: a thin front over the other layers."""
