#pragma once

enum Channel { TEMPERATURE, PRESSURE, WIND, RAIN };

int read_sensor(Channel channel);
