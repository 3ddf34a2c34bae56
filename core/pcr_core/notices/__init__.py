"""What a careful analyst would point out about a fit."""
