"""English words that carry no opinion.

The usual lists drop "not", "too", "very", "thin" and "full", which decide a review. This one keeps
negations, contrasts and words of degree.
"""

_WORDS = """
a an the this that these those each another any some such
i me my mine myself we us our ours ourselves you your yours yourself yourselves
he him his himself she her hers herself it its itself they them their theirs themselves
who whom whose which what when where why how there here then
i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he's she's it's it'll
they're they've they'd they'll that's there's here's what's let's
be am is are was were been being have has had having do does did doing will shall
and or as if because while so also than
about above across after along among around at before behind below between by during for from
in into of on onto through to toward towards under until upon via with within
"""

STOP_WORDS = frozenset(_WORDS.split())
