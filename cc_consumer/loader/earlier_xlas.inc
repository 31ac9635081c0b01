// The XLAs of earlier releases, whose HLO stays accepted. //tools:move_pins adds to this list.
