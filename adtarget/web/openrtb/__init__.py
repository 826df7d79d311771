"""An OpenRTB 2.6 bidder for banner and native slots."""
