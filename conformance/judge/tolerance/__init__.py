"""What a declared arithmetic allows: bounds, pass orders and ties."""
