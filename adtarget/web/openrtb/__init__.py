"""An OpenRTB 2.6 bidder for banner, native and video slots."""
