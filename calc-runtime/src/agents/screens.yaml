# How each CLI's screen is read. A screens.yaml in the store replaces any of these keys, or adds a CLI.
#
# Each pattern is a regular expression over the last 40 lines that are not blank, with trailing
# spaces removed. ^ and $ match at each line, and \z at the bottom of the screen. Old dialogs and
# spinners stay visible, so a pattern should reach down to \z.

default:
  exited: ['[$#%❯➜]\z', '^\S*[$#%] .*\z']
  noise: ['\b\d+(\.\d+)?(ms|[hms])\b', '[⠀-⣿]']
  limit:
    - '(?i)you.(ve|re) (hit|out of) (your )?(\S+ ){0,4}(limit|usage|credits|cap|budget)'
    - '(?i)credit balance is too low|workspace is out of credits|(hit|exceeded) (your|its) (\S+ )?spend(ing)? cap'
    - '(?i)^\W*quota exceeded\b|you exceeded your current quota'
    - '(?i)^\W*(api )?error\b.*(\b429\b|RESOURCE_EXHAUSTED|quota exceeded)'
