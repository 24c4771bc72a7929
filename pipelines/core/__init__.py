"""What an issue and a thread do with an event, a timer and a model's reply.

It has no Beam, SQL, file or clock. Every driver calls `issue_rules` and `thread_rules`.
"""
