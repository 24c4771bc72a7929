"""The lessons that the shipped parts learn from: public sets, and model-written labels."""
