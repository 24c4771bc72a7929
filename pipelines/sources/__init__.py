"""Where records come from: files and Kafka. Nothing here imports Beam."""
