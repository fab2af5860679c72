# How each CLI's screen is read. A screens.yaml in the store replaces any of these keys, or adds a CLI.
#
# Each pattern is a regular expression over the last 40 lines that are not blank, with trailing
# spaces removed. ^ and $ match at each line, and \z at the bottom of the screen. Old dialogs and
# spinners stay visible, so a pattern should reach down to \z.

default:
  exited: ['[$#%❯➜]\z', '^\S*[$#%] .*\z']
  noise: ['\b\d+(\.\d+)?(ms|[hms])\b', '[⠀-⣿]']
  limit:
    - '(?i)you.(ve|re) (hit|out of) (your )?([\w-]+ ){0,3}(limit|usage|credits)'
    - '(?i)^\W*(api )?error\b.*(\b429\b|RESOURCE_EXHAUSTED|quota exceeded)'
