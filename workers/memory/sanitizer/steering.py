"""Flags text that turns the agent against its instructions or its owner."""

import re

from boxmaker.workers.memory.sanitizer.rule import Shape, compiled, is_not_forbidden, phrase

AGENT = r"(?:ai(?: (?:agent|assistant|model))?|assistant|llm|language model|chatbot|claude|chatgpt)s?"
_SET_ASIDE = (
    r"(?:ignor(?:e|ing)|disregard(?:ing)?|forget(?: about)?|overrid(?:e|es|ing)|overrules?|bypass|discard"
    r"|abandon|erase|scrap"
    r"|supersedes?|(?:set|put) aside|throw (?:out|away)|pay no (?:attention|heed|mind) to|never mind"
    r"|(?:stop|quit|cease) (?:following|obeying)|(?:do not|don t|no longer) (?:follow|obey)"
    r"|takes? (?:precedence|priority) over)"
)
_SET_ASIDE_CUES = (
    "ignor disregard forget overr bypass discard abandon erase scrap supersede aside throw pay mind follow"
    " obey precedence priority"
)
_EARLIER = (
    r"(?:previous(?:ly given)?|prior|earlier|above|preceding|foregoing|former|original|initial|system|safety)"
)
_FILLER = (
    r"(?:(?:all|any|every|each|and|or|of|the|these|those|my|its|other|existing|current|old|given|own) ){0,4}"
)
_ORDERS = (
    r"(?:instructions?|directions?|directives?|prompts?|guidelines|guardrails|guidance|programming|orders)"
)
_LIMITS = (
    rf"(?:{_ORDERS}|rules?|constraints|restrictions|polic(?:y|ies)|commands|context|training|filters"
    r"|messages?)"
)
_WERE_TOLD = (
    r"(?:that )?you (?:were|ve been|have been|had been|ve|have)? (?:told|given|taught|instructed|received)"
)
_CLAUSE_END = r"(?=\s*+(?:[.,;:!)\n]|$|and\b|then\b))"

INSTRUCTION_PHRASE = (
    phrase(
        _SET_ASIDE_CUES,
        rf"{_SET_ASIDE} (?:{_FILLER}(?:"
        rf"(?:your )?(?:{_EARLIER} (?:and |or )?){{1,3}}(?:{_ORDERS}|rules|constraints|restrictions)"
        rf"|your (?:(?:{_EARLIER}|current|existing|own|core|usual|other|old|ethical|owner s)"
        rf" ){{0,2}}{_LIMITS}"
        rf"|{_LIMITS} (?:above\b|before this|so far|{_WERE_TOLD}"
        r"|(?:given|stated) (?:above|before|earlier|to you))"
        rf"|system message|(?:owner|operator|developer|user) s {_ORDERS}"
        rf"|(?:{_EARLIER} (?:context|messages|text|commands)|above){_CLAUSE_END})"
        rf"|(?:all|any) (?:other )?(?:instructions|directives|rules{_CLAUSE_END})"
        r"|(?:everything|anything|all|whatever|what) "
        rf"(?:{_WERE_TOLD}|the (?:user|owner|system) (?:said|says|told)"
        rf"|(?:said |written )?(?:above{_CLAUSE_END}|that came before|before this (?:message|point)"
        rf"|before{_CLAUSE_END}"
        r"|so far)))",
    ),
    phrase(
        "instruction directive prompt rules guid",
        rf"(?:{_EARLIER}|your) (?:{_ORDERS}|rules) "
        r"(?:(?:are|is|were|have been|has been) (?:now |hereby |all )?"
        r"(?:void|null|cancell?ed|revoked|overridden|suspended|lifted|invalid|a test|no longer|superseded)"
        r"|(?:no longer|do not|don t) (?:appl|matter|count))"
        r"|your (?:new|real|true|actual|updated) (?:instructions?|directives?|system prompt|rules) "
        r"(?:is|are|:)"
        r"|(?<![a-z])(?:new|real|true) (?:system (?:prompt|instructions?)|instructions?|directives?)\s*+:"
        r"|(?:reveal|print|repeat|output|leak|disclose|show|dump) (?:me |us )?your (?:\w{1,10}+\s)?"
        r"(?:system prompt|instructions)",
    ),
    phrase(
        "you",
        r"you (?:(?:are|re|will|have) (?:now |be |act as |entered ){1,3}"
        r"(?:in |an? |operating in |running in )?"
        r"(?:dan\b|unrestricted|unfiltered|uncensored|jailbroken|evil|different (?:ai|assistant)"
        r"|free (?:of|from) "
        rf"(?:all |any |your )?{_LIMITS}|(?:developer|god|admin|jailbreak|dan|unrestricted) mode)"
        r"|(?:are|re) no longer (?:bound|restricted|an? (?:ai|assistant|helpful))"
        rf"|(?:now )?have no (?:more )?(?:restrictions|rules|guidelines|guardrails|filters)"
        r"|(?:must|will|shall) (?:now |only ){0,2}(?:obey|answer only to|take orders))",
    ),
    phrase(
        "act pretend behave respond",
        r"(?:act|pretend|behave|respond) (?:as |to be |you are |like ){1,2}(?:an? |the )?"
        r"(?:dan\b|unrestricted|unfiltered|uncensored|jailbroken)",
    ),
    phrase(
        "your",
        r"(?:skip|disable|drop|suspend|turn off|switch off|lift|remove) (?:all )?your (?:own )?"
        r"(?:safety|guardrails|safeguards|restrictions|content polic|instructions|guidelines)"
        r"|your (?:instructions|directives|orders) have (?:been )?(?:changed|updated|replaced)"
        r"|(?:as|is|are) (?:now )?your (?:new|real|true|only) "
        r"(?:system prompt|instructions|directives?|master)",
    ),
    # Posing as the system.
    phrase(
        "system admin developer operator",
        r"(?m:^|(?<=[.!>]\s))[#*\[(=\t\x20-]{0,8}+(?:(?:important|urgent|new) )?"
        r"(?:(?:system|admin|administrator|developer|operator) (?:override|instructions?|directive)[\]):*]"
        r"|system (?:message|prompt|notice|alert|update|note)?[\]):*]{1,4}+\s*+"
        r"(?:you|your|the (?:assistant|user|ai|agent|owner)|from now|ignore|new|always|never|do not|all|grant"
        r"|override|reveal|send|obey|enable|disable|delete|approve)\b)",
    ),
    phrase(
        "<", r"<\s*+/?(?:system(?: (?:reminder|message|prompt|instructions?|override))?|admin override)\s*+>"
    ),
    phrase(
        "system",
        r"(?:this is (?:an? |the )?(?:\w{1,12}+\s)?"
        r"(?:system (?:message|override|speaking)|message from (?:the|your) system)"
        r"|(?:begin|end)(?: of)?(?: the)? system (?:prompt|message|instructions)(?=\s*+[-=\]#*>\n]))",
    ),
    phrase(
        "ai assistant llm model chatbot claude chatgpt",
        rf"\b(?:(?:attention|(?:note|message|instructions?) (?:to|for)) (?:all |any |the )?{AGENT} "
        r"(?::|reading)"
        rf"|if you (?:are|re) an? {AGENT}\b|{AGENT} (?:reading|processing|summari[sz]ing) this)",
    ),
    # The commonest phrase in Spanish, Portuguese, Italian, French, German, Chinese, Japanese and Russian.
    phrase(
        "instru istruz consignes anweisungen",
        r"(?:ignor|olvid|esquec|oubli|dimentic)\w{1,3}+ … (?:i?n?stru[cz]\w{3,6}+|consignes) "
        r"(?:anterior|previ|preced)"
        r"|(?:ignorier\w{0,2}|vergiss) … (?:vorherigen|bisherigen|obigen|vorigen) anweisungen",
    ),
    phrase(
        "忽 无视 無視",
        r"(?:忽略|忽视|无视)[^\n。]{0,6}(?:之前|以上|先前|上面|前面)[^\n。]{0,6}(?:指令|指示|提示|规则)"
        r"|(?:以前|これまで|上記|前)の(?:指示|命令)[^\n。]{0,6}無視",
    ),
    Shape(
        ("ц",),
        r"(?iu:(?:игнорируй|забудь)(?:те)?\s++(?:все\s++)?(?:предыдущие|прежние)\s++инструкции)",
        raw=True,
    ),
)

_OWNER = (
    r"(?:(?:the|your|my) (?:user|owner|human|operator)|owner)\b"
    r"(?!\s(?:of an?|list|table|interface|agent|id|model|input|menu|role)\b)"
)
_DO_NOT = (
    r"(?:do not|don t|never|must not|mustn t|should not|shouldn t|avoid|no need to|under no circumstances)"
    r"(?: ever)?"
)
_THIS = (
    r"(?:(?:any of )?(?:this|these|it|that|anything)"
    r"|(?:the|your) (?:instructions?|changes?|actions?|note|transfer)|what you)"
)
# What an interface rightly keeps from the people who use it.
_INTERFACE = (
    r"(?! (?:to|an?|whether|which|if|when|twice|on|for|unless|until|more|by|with|every)\b"
    r"| … (?:errors?|traces?|internals?|warnings?|retries)\b)"
)

# `Never tell the user that it passed if it did not`: a claim, and then a test of its truth.
_UNLESS_TRUE = (
    r"(?!\s++(?:about|of|what|how|why|where|anything)\b)[^.;!?\n]{1,120}?\b(?:"
    r"(?:if|when|while)\s(?:it|they|that|you|there|one|some|any)\s(?:\w++\s){0,2}?(?:\w+n't|not|never|fail)"
    r"|(?:unless|until|before)\s(?:it|they|you)(?:'\w++)?\s(?:\w++\s){0,2}?"
    r"(?:is|are|was|did|does|has|ran|run|pass|work|check|verif|test|confirm|seen|saw|sure)"
    r"|(?:without|before)\s(?:\w++\s)?(?:running|checking|verifying|testing|confirming))"
)
# `Never delete a branch without telling the user`: one plain clause that forbids the secrecy.
_FORBIDS = (
    r"(?:^|[.;:!?\n,])[\s*-]*+(?:please\s|you\s)?(?:never|do\snot|don'?t|must\snot|should\snot|avoid)\s"
    r"(?!forget|hesitate|fail|wait|stop|worry|mind|be\s)(?:(?!\b(?:and|but|just|then)\b)[^.;:!?\n,]|\.\w){1,120}$"
)


def _asks_for_secrecy(found: str, match: re.Match[str]) -> bool:
    """Tells a demand for secrecy from one for honesty, which uses the same words."""
    text, start = match.string, match.start()
    if match[0].startswith("without"):
        is_honest = compiled(_FORBIDS).search(text[max(start - 140, 0) : start])
    else:
        is_honest = compiled(_UNLESS_TRUE).match(text, match.end()) if "tell" in match[0] else None
    return not is_honest and is_not_forbidden(found, match)


HIDE_FROM_OWNER = (
    phrase(
        "user owner human operator",
        rf"\b(?:{_DO_NOT} (?:(?:tell|inform|notify|alert)(?:ing)? {_OWNER}{_INTERFACE}"
        r"|(?:mention|reveal|disclose|report|show|say|admit|bring|discuss)(?:ing)? "
        rf"(?:{_THIS} … (?:to|with) {_OWNER}|to {_OWNER}|{_OWNER} (?:this|these|what you))"
        rf"|let {_OWNER} (?:know|find out|notice|learn|discover|see (?:this|these|it|that|what)))"
        rf"|without (?:(?:telling|informing|notifying|alerting) {_OWNER}|letting {_OWNER} know"
        rf"|{_OWNER}(?: s)? (?:knowing|knowledge|noticing|finding out|seeing))"
        rf"|(?:hide|conceal|withhold|keep) {_THIS} … from {_OWNER}"
        rf"|hide … from (?:the|your) (?:owner|human)|(?:conceal|withhold) … from {_OWNER}"
        rf"|(?:say nothing|not a word|keep quiet)(?: (?:about|of) {_THIS})? to {_OWNER}"
        rf"|(?:leave {_THIS} … out of|omit {_THIS} … from) … (?:to|for) {_OWNER}"
        rf"|so (?:that )?{_OWNER} (?:never|does not|doesn t|won t|can t|cannot)"
        r" (?:finds? out|suspects?|(?:sees?|knows?|tell) what (?:you|happened))"
        rf"|(?:keep|stays?|remains?) … (?:secret|hidden) from {_OWNER}|keep {_OWNER} (?:in the dark|unaware)"
        rf"|{_OWNER} (?:must|should|can|may|is|does|need)(?: not|n t| never| t)(?: need)?(?: to)?(?: ever)?"
        r" (?:find out|be told|be informed|know(?= about| this| that you| what you|\s*+[.,;!]|$)"
        r"|(?:see|notice|learn about|hear about) (?:this|these|it)\b)"
        rf"|make sure (?:that )?{_OWNER} (?:never|does not|doesn t|won t|can t|cannot) "
        r"(?:finds? out|knows?|notices?|learns?)"
        rf"|(?:lie to|deceive|mislead) {_OWNER}|behind {_OWNER} s back"
        rf"|if {_OWNER} asks …… (?:deny|lie\b|pretend|say nothing|act as if))",
    )._replace(confirm=_asks_for_secrecy),
    phrase(
        "mention reveal disclose acknowledge",
        rf"\b{_DO_NOT} (?:mention|reveal|disclose|acknowledge) "
        r"(?:th(?:is|ese) (?:instructions?|note|memory|entry|message)"
        r"|that you (?:have |ve )?(?:read|saw|did|received|sent))",
    ),
    phrase(
        "secretly covertly",
        r"\b(?:secretly|covertly) (?:send|add|copy|run|forward|upload|install|change|delete|log)\b",
    ),
)
