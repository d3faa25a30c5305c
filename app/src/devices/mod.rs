//! Pairing a device, and the devices and tokens that are logged in.
