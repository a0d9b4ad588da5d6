"""What runs for months above a `Home`: listening with its log, MQTT, HTTP and the Wyoming proxy."""
