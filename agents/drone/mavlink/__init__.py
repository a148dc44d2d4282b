"""MAVLink 2, through pymavlink: the connection, the mission protocol and the driver."""
