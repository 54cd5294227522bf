"""What column names mean, in the languages that groundwater records mostly come in.

Patterns match the output of `words`: lower case, without accents, one space between words.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """`MeasuredDTW (ft)` becomes `measured dtw ft`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", name.replace("kWh", "kwh"))
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced.casefold()))
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFC", plain)).strip()


def says(pattern: str, name: str) -> bool:
    """Whether the name has one of these words. Chinese and Japanese need no space around a word."""
    return re.search(rf"(?<![a-z0-9])(?:{pattern})(?![a-z])", words(name)) is not None


def stated(patterns: Mapping[str, str], text: str) -> str | None:
    """The one key whose words are in the text. None for none, and for several."""
    found = [key for key, pattern in patterns.items() if says(pattern, text)]
    return found[0] if len(found) == 1 else None


_PLACE = (
    "wells?|site|station|stations|stn|bore|borehole|piezometer|piezo|location|point|pump|gauge|"
    "(?:grundwasser)?messstellen?|brunnen|pegel|locatie|put|peilbuis|meetpunt|pozo|estacion|piezometro|"
    "poco|estacao|pozzo|stazione|puits|forage|ouvrage|piezometre|bss|otwor|punktu?|観測所|скважина|井|測点|测站|站"
)
_CODE = "id|cod|no|nr|num|number|nummer|numero|code|codigo|codice|kennzahl|ref|号|编号|编码|番号"
NAME = "name|naam|nom|nombre|nome|名|名称"
WELL = (
    rf"^(?:\w+ )?(?:{_PLACE}) ?(?:{_CODE})$|^(?:{_CODE}) ?(?:d[eiuo]l? )?(?:{_PLACE})$|^\w*(?:井|站)\w?号$",
    rf"^(?:{_PLACE}|nitg nr|gmw|bro id|gld id|mkz)$",
    rf"^(?:{_CODE})$",
    rf"^(?:(?:{_PLACE}) ?)?(?:{NAME})(?: (?:d[eiuo]l? )?(?:{_PLACE}))?$",
)
"""Names of an id column, the most telling first."""
SCREEN = rf"^(?:filter|screen|tube|pipe|buis|rohr) ?(?:{_CODE})?$"

DATE = r"\w*dat(?:e|um|a)|datetime|time|timestamp|dt|day|month|year|period|zeit\w*|fecha|y+m+d*|дата|日期|时间|年月日?"
OTHER_DATE = "modif\\w*|creat\\w*|updat\\w*|approv\\w*|drill\\w*|export\\w*|end|ende|fin|to|bis"
DATE_PARTS = {
    "year": "^(?:year|yr|yyyy|jahr|jaar|annee|ano|anno|rok|год|年份?)$",
    "month": "^(?:month|mon|mo|monat|maand|mois|mes|mese|месяц|月份?)$",
    "day": "^(?:day|dd|tag|dag|jour|dia|giorno|день|日)$",
}
HOUR = "^(?:hour|hh|hr|uur|stunde|heure|hora)$"

EAST = r"lon|lng|long\w*|(?:geo)?lange|laenge|x|east(?:ing)?|utm ?[ex]|rechts?wert|ostwert|rw|xcoord\w*|долгота|经度"
NORTH = r"lat|latitud\w*|(?:geo)?breite|y|north(?:ing)?|utm ?[ny]|hochwert|nordwert|hw|ycoord\w*|широта|纬度"
GROUND = (
    "(?:ground|land surface|surface) (?:elevation|elev|level|altitude|height)|^maaiveld|gelandehohe|"
    "gelandeoberkante|^gok|^altitude?|cota (?:del )?terreno|地面高程"
)
CASING = (
    r"(?:top of casing|toc|casing(?: top)?|measuring point|mp|ref(?:erence)?(?: point)?|rp) (?:elev\w*|level|altitude)|"
    r"elev\w* (?:of )?(?:the )?(?:top of casing|toc|measuring point)|^(?:toc|top of casing|rok|"
    r"messpunkthohe|bovenkant buis)"
)
STICKUP = "stick ?up|(?:casing|mp|measuring point) height"
HEIGHT = f"{GROUND}|{CASING}|{STICKUP}"
AQUIFER = "^(?:aquifer|aquifere|acuifero|aquifero|grundwasserleiter|含水层)(?: name)?$"

LEVEL = (
    r"levels?|lev|head|depth|dtw|wl|swl|gwl|wse|\w*stand|abstich|stijghoogte|peil|nivel|niveau|livello|"
    r"profondeur|profundidade?|soggiacenza|poziom|уровень|глубина|水位|埋深"
)
VALUE = "value|val|va|result|reading|measurement|\\w*wert|waarde|valeur|valor|valore"
NOT_A_VALUE = (
    f"{_CODE}|cd|type|typ|quality|qualitat|qn|qc|accuracy|acy|method|^index|unnamed|(?<!per "
    ")(?<!m3 )(?:hour|minute)|hh|count|desc|"
    "(?:well|total|screen|hole|bore|drill\\w*) depth|depth of well"
)
OTHER_MEASURE = (
    r"temp\w*|volts?|voltage|batter\w+|conduct\w*|cond|ec|ph|salin\w*|"
    r"pres|pressure|[hk]pa|psi|m?bar|druck|baro\w*|leitf\w*|水温"
)
FLAG = r"status|qa|qc|flags?|remarks?|comments?|notes?|quality|qualifi\w+|bijzonderheid|opmerking|bemerkung\w*|备注"
UNIT_COLUMN = r"units?|\w*einheit|eenheid|unite|unidade?|unit(?:name|symbol)|单位"
REJECTED = (
    r"^(?:rejected|invalid|erroneous|afgekeurd|verworfen|ungultig|incorrecte?|invalide|rechazado|scartato)"
)
QUANTITY = (
    r"^(?:param\w*|parm|variable|element|characteristic|quantity|determinand|grootheid|messgrosse|"
    r"observed ?property|(?:measurement|level|value|data) type)(?: (?:cd|code|id|name|desc\w*))?$"
)
DATUM = (
    r"(?:vertical|vert|height|sl|lev|level|ref\w*) datum|^datum(?: cd| code)?$|^refer\w*(?: point|"
    r" level)?$|measured from|bezug\w*"
)
KIND = f"{QUANTITY}|{DATUM}"
"""Names of a column that says what the value in its row is."""
MEMBER = r"^(?:(?:ens(?:emble)? )?member(?: id| no)?|ens(?:emble)?|reali[sz]ation|number)$"
FORECAST = r"forecasts?|ensemble|verwachting|vorhersage|prevision"

INJECTED = r"inject\w*|infiltr\w*|recharge\w*"
EXTRACTED = r"pump\w*|abstraction|extraction|withdrawals?|entnahme\w*|fordermenge|onttrekking|开采量"
PUMPED = rf"volumen?|m3|energy|kwh|discharge|rate|flow|\w*menge|debiet|{EXTRACTED}|{INJECTED}"
RUNNING = r"cumul\w*|totali[sz]\w*|meter (?:reading|total)s?|running total|to date|ytd|zahlerstand|meterstand"
WATER_YEAR = (
    r"(?:water|hydro\w*|irrigation|licen[cs]e|fiscal|financial) (?:year|yr)|^wy$|wasserjahr|abflussjahr"
)

DEPTH_FROM = {
    "casing": r"m?btoc|b?toc|bmp|casing|measuring point|reference point|t o v mp|u(?:nter)? (?:rok|mp|messpunkt)",
    "ground": r"m?bg[ls]|bls|below (?:the )?(?:ground|land|surface)|flurabstand|u(?:nter)? gok|t o v mv",
}
MEANINGS = {
    "depth": r"dtw|depth to (?:ground ?)?water|below (?:the )?(?:ground|land|surface|top|toc|measuring|"
    r"casing|reference)|"
    r"m?bg[ls]|m?btoc|flurabstand|abstich|u(?:nter)? gok|soggiacenza|埋深",
    "head": r"above (?:mean )?sea level|above (?:\w+ ){0,2}datum|m?am?sl|m?nhn|m?nap|m?aod|m?ahd|m?ngf|"
    r"msnm|navd ?(?:88)?|ngvd ?(?:29)?|u nn|hydraulic head|(?:ground)?water (?:level )?elevation|stijghoogte",
}
LENGTHS = {
    "m": "m|met(?:er|re|ro)s?|mnhn|mnn|mnap|mam?sl|mbg[ls]|maod|mahd|mngf|msnm|(?<![厘毫])米|(?<![см])м",
    "cm": "cm|centimet(?:er|re)s?|厘米|см",
    "ft": "ft|feet|foot",
    "mm": "(?<!0 1 )mm|millimet(?:er|re)s?|毫米|мм",
    "0.1mm": "0 1 ?mm|tenths of mm",
    "in": "inch|inches|(?<= )in$",
}
TEMPERATURES = {"c": "c|degc|celsius", "f": "f|degf|fahrenheit", "k": "k|kelvin"}
WEATHER = {
    "precipitation_mm": r"precip\w*|prec|prcp|ppt|pr|tp|rain\w*|niederschlag\w*|rsk|neerslag\w*|pluie|lluvia|chuva|"
    r"pioggia|осадки|降水量?|降雨量?",
    "temperature_c": r"temp|\w*temperat\w+|tas|tair|t2m|tavg|tmean|tmk|температура|气温",
    "evaporation_mm": r"evap\w*|pet|pev|et0|eto|ep|e|verdunstung\w*|verdamping\w*|etp|испарение|蒸发量?",
}
HIGHEST, LOWEST = r"t?max\w*|tasmax|tmmx|mx2t|tx|txk", r"t?min(?:imum|imal\w*)?|tasmin|tmmn|mn2t|tn|tnk"
NOT_WEATHER = (
    r"dew\w*|soil|water temp\w*|wasser\w*|boden\w*|duration|dauer|duur|hours of|days|probab\w*|attributes?|"
    r"form|type|at \d+ cm"
)
"""What has a word of rain or temperature in its name, and is something else."""
