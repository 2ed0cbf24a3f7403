"""Says which lines of a Markdown memory file are structure and not text.

The readers and the sanitizer share this, so that no stored text can forge a separator or a header.
"""

import re

# A line that starts with `§`, unless it cites a section ("§ 12"); or a header that has lost its `§`.
MARKER_LINE = re.compile(
    r"^[^\S\n]*(?:"
    r"§(?![^\S\n]*[§\d])"
    r"|[^\n]{0,12}\d{4}-\d\d-\d\dT[\d:.]{8,15}Z in session \S{1,128} (?:·|from (?:memory|user)\.md)"
    r")[^\n]*",
    re.MULTILINE,
)
