on run {verb, device, theText}
	if application "Terminal" is not running then error "Terminal is not running"
	tell application "Terminal"
		repeat with w from 1 to count of windows
			repeat with t from 1 to count of tabs of window w
				if tty of tab t of window w is device then
					if verb is "capture" then return (custom title of tab t of window w) & linefeed & (contents of tab t of window w)
					-- `do script` always ends with Return, so there is no way to type without submitting.
					if verb is "paste" then return "unable"
					do script theText in tab t of window w
					return "typed"
				end if
			end repeat
		end repeat
	end tell
	error "no tab has " & device
end run
