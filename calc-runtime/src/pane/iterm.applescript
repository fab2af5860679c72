on run {verb, device, theText}
	if application "iTerm2" is not running then error "iTerm2 is not running"
	tell application "iTerm2"
		repeat with aWindow in windows
			repeat with aTab in tabs of aWindow
				repeat with aSession in sessions of aTab
					if tty of aSession is device then
						if verb is "capture" then return (name of aSession) & linefeed & (text of aSession)
						if verb is "paste" then
							tell aSession to write text theText newline no
						else
							tell aSession to write text (theText & (character id 13)) newline no
						end if
						return "typed"
					end if
				end repeat
			end repeat
		end repeat
	end tell
	error "no session has " & device
end run
