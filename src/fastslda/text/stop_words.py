"""Function words by language. No list holds a negation, since a negation turns the meaning round."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

_LISTS = {
    "english": """
        a about above across after again all also although am among an and another any anyone anything are
        around as at be because been before being below between both but by can could d did do does doing
        during each either else etc even ever every for from further get gets got had has have having he her
        here hers herself him himself his how however i if im in into is it its itself ive just let ll m may
        me might mine more most much must my myself of on one onto or other others our ours ourselves out own
        re really s same shall she should since so some someone something such than that thats the their
        theirs them themselves then there therefore these they this those though through thus to until up upon
        us ve very via was we were what when where whether which while who whom whose why will with within
        would yet you your yours yourself br nbsp quot http https www""",
    "german": """
        aber alle als also am an auch auf aus bei beim bin bis da dann das dass dem den denn der des die diese
        diesem diesen dieser dieses doch du durch ein eine einem einen einer eines er es für hab habe haben
        hat hatte hier ich ihr ihre im in ist ja kann man mein meine mich mir mit nach noch nur ob oder schon
        sehr sein seine sich sie sind so über um und uns vom von vor war waren was weil wenn werden wie wir
        wird wurde zu zum zur""",
    "french": """
        à ai au aussi aux avait avec avoir avons ce cela ces cet cette comme ça dans de des donc dont du elle
        elles en est et étaient était été être eu il ils je la le les leur leurs lui ma mais me même mes moi
        mon nos notre nous on ont ou où par pour qu que qui sa se ses si son sont suis sur tous tout toute
        très tu un une vos votre vous""",
    "spanish": """
        al algo así como con cuando de del desde donde el él ella ellos en entre era es esa ese eso esta está
        estaba están este esto fue ha han hasta hay he la las le les lo los más me mi mis muy nos para pero
        por porque que qué se ser si sobre son su sus también te tiene todo todos tu un una uno unos ya yo""",
    "portuguese": """
        ao aos as às até com como da das de do dos é ela ele eles em entre era essa esse esta está estava este
        eu foi há isso já mais mas me meu minha muito na nas nos os ou para pela pelo por porque quando que
        são se ser seu sua também tem um uma você""",
    "italian": """
        ad ai al alla alle anche che ci come con cui da dal dalla degli dei del della delle di è ed era essere
        gli ha hanno ho il in io la le lo ma mi mia mio molto nei nel nella per perché più quando quello
        questa questo se si sono stata stato su sua sul sulla suo tra tutti tutto un una uno""",
    "dutch": """
        aan al als ben bij dan dat de deze die dit door dus een en er had heb hebben heeft het hier hij hun ik
        in is je kan maar me met mij mijn naar nog of om omdat ons ook op over te toch tot uit van voor waren
        was wat we wel werd wij worden wordt ze zich zij zijn zo zou""",
    "russian": """
        бы был была были было быть вам вас во вот все всё вы где да для до его ее её если есть еще ещё же за
        из или им их как ко когда который ли меня мне мы на нам нас но об он она они оно от очень по при со
        так также там то тоже только тут ты уже чем что чтобы это этого этом этот""",
    "japanese": """
        あっ あの あり ある いう いた いる うち おり から ください けど ここ こちら こと この
        これ ご さん され しい しかし した して しま しょう する せる そう そこ そして その それ
        そんな こんな たい たら たり ため だから だが だけ だっ だろう った って てい てく てしま
        でき できる でしょう です では でも という として ところ とも との どう なか ながら なく
        なっ なの など なら なり なる について にも には ので のか のは のに ほど ます また まで
        もの よう ような ように より られ られる れる れた
        ろう んで たち さい かも すると われ よね とか じゃ くだ""",
    "chinese": """
        的 了 是 在 我 你 他 她 它 们 我们 你们 他们 和 与 及 也 都 就 还 又 而 但 但是 而且 因为 所以 如果 这
        那 这个 那个 这样 这些 一个 一些 有 很 着 过 把 被 对 从 到 为 以 于 之 其 吗 呢 吧 啊 得 地 我的 就是
        還 這 這個 們 我們 他們 與 對 為 於 一個""",
}

NEGATIONS = frozenset(
    """
    no not nor never neither none nothing nobody nowhere without cannot n't ain't aren't can't couldn't didn't
    doesn't don't hadn't hasn't haven't isn't mustn't shouldn't wasn't weren't won't wouldn't cant couldnt
    didnt doesnt dont isnt wasnt wont nicht nichts nie kein keine keinen ohne ne pas jamais rien aucun sans
    non ni nunca nada sin não nem sem mai senza niet geen nooit zonder не нет ни никогда без ない なく なか
    ませ ません ず 不 没 没有 沒 沒有 不是 无 無 未 别 안 못""".split()  # noqa: SIM905
)
LANGUAGES = {language: frozenset(words.split()) - NEGATIONS for language, words in _LISTS.items()}

# Digits and the Latin, Cyrillic and hiragana letters: alone they are mostly debris of splitting.
_LETTER_RANGES = (("0", "9"), ("a", "z"), ("а", "я"), ("ぁ", "ゖ"))
LETTERS = frozenset(chr(c) for first, last in _LETTER_RANGES for c in range(ord(first), ord(last) + 1))
LETTERS -= NEGATIONS


def languages_of(documents: Iterable[Iterable[str]]) -> list[str]:
    """English, and each language whose function words lead in a tenth of the documents.

    The lists cannot all apply at once: German "die" and "war" are English words that matter.
    """
    votes: Counter[str] = Counter()
    n_documents = 0
    for words in map(set, documents):
        n_documents += bool(words)
        hits = {language: len(words & listed) for language, listed in LANGUAGES.items()}
        leader = max(hits, key=hits.__getitem__)
        votes[leader] += hits[leader] >= 2
    return sorted({"english"} | {language for language, n in votes.items() if n and 10 * n >= n_documents})
