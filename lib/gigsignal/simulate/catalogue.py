"""What every simulated market shares: its calendar, categories, skills and countries."""

from typing import NamedTuple

import numpy as np

# Times are whole minutes since OPENING, so that events sometimes tie, as real ones do.
OPENING = np.datetime64("2013-03-04", "m")
DAY = 24 * 60
WEEK = 7 * DAY
WEEKS = 208
YEAR = 52 * WEEK
BIDDING = 3 * DAY
SNAPSHOT = WEEKS * WEEK + BIDDING


class Category(NamedTuple):
    """A kind of work, and how much its employers care about each thing, relative to the usual 1."""

    name: str
    projects: int
    """Its count in Table 1 of the deep choice paper."""
    budget: float
    price: float
    ratings: float
    skills: float
    nearness: float
    haste: float
    families: tuple[str, ...]
    """Skills that are asked for together. Families, and the skills in each, go from common to rare."""


# fmt: off
CATEGORIES = (
    Category("Website, IT and Software", 303_802, 1.3, 0.8, 1.0, 1.3, 0.7, 0.8, (
        "PHP|WordPress|MySQL|Laravel|CodeIgniter|Joomla|Drupal|CakePHP|Symfony|Yii|Zend",
        "HTML|CSS|JavaScript|jQuery|Bootstrap|AngularJS|React.js|Node.js|TypeScript|Vue.js",
        "eCommerce|Magento|Shopify|WooCommerce|OpenCart|PrestaShop|Payment Gateways|BigCommerce",
        "Java|C#|C++|.NET|SQL Server|Software Architecture|Visual Basic|Oracle|Software Testing",
        "Linux|System Administration|Amazon Web Services|Apache|Nginx|Web Security|Docker|DNS|VoIP|Cisco",
        "Python|Web Scraping|Machine Learning|Data Mining|Django|Statistics|R|PostgreSQL|Hadoop",
    )),
    Category("Design, Media and Architecture", 179_955, 0.8, 0.7, 1.3, 0.7, 0.6, 1.3, (
        "Graphic Design|Logo Design|Photoshop|Illustrator|Banner Design|Brochure Design|Business Cards|InDesign",
        "Website Design|User Interface Design|Landing Pages|PSD to HTML|Icon Design|Wireframes|Typography",
        "Video Editing|Animation|After Effects|Video Production|Voice Talent|Audio Editing|Music",
        "Illustration|Caricatures|Concept Art|T-Shirts|Photo Editing|Fashion Design|Comics",
        "3D Modelling|3D Rendering|3ds Max|Interior Design|Building Architecture|SketchUp|Maya",
    )),
    Category("Writing and Content", 123_977, 0.6, 1.2, 1.1, 0.6, 1.8, 1.2, (
        "Article Writing|Content Writing|Copywriting|Blog Writing|Article Rewriting|Product Descriptions|Reviews",
        "Ghostwriting|Editing|Proofreading|Creative Writing|eBooks|Fiction|Screenwriting|Speech Writing|Poetry",
        "Technical Writing|Research Writing|Report Writing|Resumes|Press Releases|Grant Writing|Medical Writing",
    )),
    Category("Data Entry and Admin", 35_811, 0.5, 1.8, 0.7, 0.4, 0.6, 1.6, (
        "Data Entry|Excel|Data Processing|Web Search|Copy Typing|Transcription|PDF|Word|PowerPoint",
        "Virtual Assistant|Customer Support|Email Handling|Phone Support|Order Processing|Helpdesk",
    )),
    Category("Sales and Marketing", 31_901, 0.9, 1.1, 1.1, 0.8, 1.3, 0.6, (
        "SEO|Internet Marketing|Link Building|Google AdWords|Google Analytics|Affiliate Marketing|Market Research",
        "Social Media Marketing|Facebook Marketing|Email Marketing|Lead Generation|Sales|Telemarketing|Branding",
    )),
    Category("Mobile Phones and Computing", 18_987, 2.5, 0.6, 1.1, 1.4, 0.7, 0.5, (
        "Android|Mobile App Development|iPhone|iPad|Objective-C|Swift|PhoneGap|Xamarin|Kotlin",
        "Game Development|Unity 3D|Game Design|Cocos2d|Augmented Reality",
    )),
    Category("Engineering and Science", 12_230, 1.2, 0.6, 0.8, 1.8, 0.6, 1.0, (
        "Electronics|MATLAB|Electrical Engineering|Microcontrollers|Arduino|PCB Layout|Mathematics|Physics",
        "AutoCAD|Mechanical Engineering|SolidWorks|Civil Engineering|Structural Engineering|Finite Element Analysis",
    )),
    Category("Business, Accounting, Human Resources and Legal", 7_448, 1.2, 0.6, 1.2, 1.2, 2.0, 0.7, (
        "Accounting|Finance|Business Plans|Business Analysis|Bookkeeping|Tax|Project Management|Payroll",
        "Legal Research|Contract Law|Patents|Human Resources|Recruitment|Employment Law",
    )),
    Category("Others", 5_680, 0.7, 1.3, 0.9, 0.4, 1.0, 1.0, (
        "Odd Jobs|Tutoring|Surveys|Life Coaching|Travel Planning|Genealogy",
    )),
    Category("Translation and Languages", 1_601, 0.5, 1.2, 1.0, 1.7, 1.6, 1.5, (
        "Translation|English|Spanish|French|German|Chinese|Russian|Arabic|Japanese|Portuguese|Italian|Hindi",
    )),
    Category("Product Sourcing and Manufacturing", 702, 1.5, 1.2, 0.9, 0.9, 1.0, 0.6, (
        "Product Sourcing|Supplier Sourcing|Manufacturing|Logistics|Buyer Sourcing",
    )),
    Category("Local Jobs and Services", 245, 0.7, 1.0, 0.8, 0.6, 3.5, 1.5, (
        "Local Errands|Photography|Delivery|Inspections|Event Staffing",
    )),
)
# fmt: on

_FAMILIES = [family.split("|") for category in CATEGORIES for family in category.families]
SKILLS = np.concatenate(_FAMILIES)
CATEGORY_NAMES = np.array([category.name for category in CATEGORIES])
SKILL_FAMILY = np.repeat(np.arange(len(_FAMILIES)), [len(family) for family in _FAMILIES])
FAMILY_CATEGORY = np.repeat(np.arange(len(CATEGORIES)), [len(category.families) for category in CATEGORIES])


def _zipf(count: int, power: float) -> np.ndarray:
    weights = np.arange(1.0, count + 1) ** -power
    return weights / weights.sum()


FAMILY_SHARE = np.concatenate([category.projects * _zipf(len(category.families), 0.7) for category in CATEGORIES])
FAMILY_SHARE /= FAMILY_SHARE.sum()


def _skill_weights() -> np.ndarray:
    """(families, skills): mostly the family's own, then its category's, and now and then any."""
    popularity = np.concatenate([_zipf(len(family), 0.9) for family in _FAMILIES])
    demand = popularity * FAMILY_SHARE[SKILL_FAMILY]
    own = np.arange(len(_FAMILIES))[:, None] == SKILL_FAMILY
    nearby = demand * (FAMILY_CATEGORY[:, None] == FAMILY_CATEGORY[SKILL_FAMILY])
    return (0.85 * popularity * own + 0.13 * nearby / nearby.sum(1, keepdims=True) + 0.02 * demand).astype(np.float32)


SKILL_WEIGHTS = _skill_weights()

# Countries of one group share a language or a region.
_COUNTRY_GROUPS = (
    "US GB AU CA NZ IE SG",
    "IN PK BD LK NP",
    "PH ID VN MY TH CN HK JP KR TW KH",
    "UA RU RO RS PL BG HR BA MK MD HU CZ SK LT LV EE BY AM GE AL SI KZ",
    "DE NL FR IT CH SE BE DK NO AT FI GR PT IS LU MT CY",
    "ES BR AR MX VE CO CL PE UY EC BO CR DO GT SV PY",
    "EG AE SA MA TR IL TN JO DZ LB KW QA",
    "KE NG ZA GH UG ET CM TZ MU NA ZW RW",
)
COUNTRIES = np.array(" ".join(_COUNTRY_GROUPS).split())
COUNTRY_GROUP = np.repeat(np.arange(len(_COUNTRY_GROUPS)), [len(group.split()) for group in _COUNTRY_GROUPS])


def _country_shares(*groups: float) -> np.ndarray:
    sizes = np.bincount(COUNTRY_GROUP).tolist()
    return np.concatenate([share * _zipf(size, 1.2) for share, size in zip(groups, sizes, strict=True)])


CONTRACTOR_COUNTRY_SHARE = _country_shares(0.12, 0.44, 0.12, 0.12, 0.04, 0.05, 0.05, 0.06)
EMPLOYER_COUNTRY_SHARE = _country_shares(0.56, 0.11, 0.05, 0.03, 0.13, 0.05, 0.05, 0.02)
