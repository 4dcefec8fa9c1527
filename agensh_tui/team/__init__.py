"""The team screen: how the workers spent their time, and the organisation that can be seen among them."""
