"""The tuned numbers on the default method's path. docs/methods.md says how they were chosen."""

# The reference
N_GENES = 1500
GENES_PER_TYPE = 10  # where that makes more
BETWEEN_TYPES = 2.0  # in choosing genes: the weight of the variance between types, beside that between cells
N_FACTORS = 30  # directions in which the cells of one type vary together
NOISE_FLOOR = 0.2  # variance added over all genes, since one that is quiet in the reference need not stay so
MEAN_SHRINKAGE = 0.5  # how far the uncertain part of a rare type's mean moves towards the types that are like it
BLEND_SHARE = 0.33  # of the first guess that comes from reading a cell as a blend of types
PAIR_CELLS = 30  # it takes this many of each of two types to show that they do not differ
SEPARATION_LINE = 0.8  # in standard deviations; under it, a guess between two types is wrong one time in three

# Several references
FIT_POWER = 10.0  # a reference with 7% less confidence on the query counts half
EVEN_SHARE = 0.02  # the probability under which finer references have no say between a coarse type's subtypes

# The query's own structure
N_QUERY_GENES = 2000
N_COMPONENTS = 40
N_NEIGHBOURS = 8
NEIGHBOUR_SHARE = 0.33  # of a cell's evidence
QUERY_FLOOR = 0.1  # of the mean variance, added to each component's
ADAPTABLE_CELLS = 10  # in fewer, a batch effect cannot be told from the cells' own noise
GROUP_CELLS = 15  # fewer say little about their type, or about the batch

# The batch effect
ROUNDS = 5
SIZE_POWER = 0.67  # between a vote for each cell (1) and a vote for each type (0)
CONTRAST_RANGE = 0.1, 1.5
CONTRAST_PRIOR = 0.1  # how firmly the contrast is held to the similarity of the two sides' average cells
SHIFT_SHRINKAGE = 0.3  # how much of a lone type's difference is put down to that type, not to the batch

# Confidence
POPULATION_NOISE = 0.1  # variance of where a whole population lies between two types, whose distance is 1
SHARPNESS_PRIOR = 5.0  # how much evidence from held-out cells it takes to change the scores' scale
CONFIDENCE_LINE = 0.58
SUBTYPE_LINE = 0.84  # for a name that has a parent to fall back on
PARENT_LINE = 0.52  # for a topmost parent: just over the half that a doublet has in each of its lineages
OWN_SHARPNESS = 0.5  # of a cell's own scores, in judging its lineage
ABSENT_SHARE = 0.1  # a type with under this share of a group's cells is no evidence that the group is not that type
DOUBT_LINE = 0.47  # this far along the way to an absent type, a group is as likely to be that type
DOUBT_WIDTH = 0.035

# Novelty
PATCH_CELLS = 25  # in a patch of the query, and at least in a subtype of the reference
MIN_PATCHES = 30  # a small query gets smaller patches
MAX_SUBTYPES = 6
LEVEL_FACTOR = 0.1  # log counts per 1,000, so that a trace of ambient RNA is next to nothing
MARKER_FLOOR = 0.1  # of the mean level, added to both sides of a fold change
FOLD = 1.5  # a smaller difference in a gene's level is neither a loss nor a gain
PATCH_TOLERANCE = 0.09  # losing this much more of its markers makes a patch count e times less as an anchor
TYPE_TOLERANCE = 0.2  # the same for a type's anchors, among those of all types
OWN_ANCHORS = 0.6  # the share of what is usual for a patch that comes from its own type's anchors
GAINED_WEIGHT = 1.3  # beside that of lost markers
GAINED_POWER = 0.7
PATTERN_WEIGHT = 0.4
PATTERN_FLOOR = 0.02  # the length of a marker pattern that is as good as none
PATTERN_LINE = 0.28  # under this, a marker pattern is novel whatever the anchors' is,
NO_PATTERN = 0.9  # and by this much where there is none at all
RESPONDING_TYPES = 3  # other types that must gain the same genes for that to be a shared response,
SHARED_DISCOUNT = 1.1  # and how much of the dissimilarity that takes away
LARGEST_DIFFERENCE = 1.2  # from its type, that a batch effect can excuse in a patch
NOVELTY_LINE = 0.4  # the dissimilarity that is reported as a novelty of 0.5
LINEAGE_LINE = 0.75  # the same for a parent, since a new subtype of it has genes of its own,
LINEAGE_LOST_WEIGHT = 2.0  # but keeps the parent's markers
LINEAGE_DIFFERENCE = 1.6  # as LARGEST_DIFFERENCE, for a patch that is known to be novel to keep its parent
SIMILARITY_ERROR = 0.7  # the weight of a reference type's own uncertainty against its similarity to a group
SIMILARITY_LINE = 0.88  # a query with no group above it is another tissue

# Textbook markers of lineages
N_LINEAGES = 14  # with textbook markers
LINEAGE_GENES = 3  # a lineage is scored by this many of its highest markers, since its types each have only some
LINEAGE_FLOOR = 0.25  # of the mean gene's level: less is as good as none
LINEAGE_GAP = 1.0  # in natural logs, between the lineages that a patch and its type have and those that they lack

# Empty droplets
FEWEST_GENES = 0.05  # the share of a usual cell's genes that it takes to be judged at all,
FEWEST_GENES_RANGE = 3, 50
DROPLET_SHARE = 0.25  # a barcode is tested if it has under this share of a typical cell's molecules,
DROPLET_MOLECULES = 500  # and under this many
DROPLET_MARGIN = 4.0  # further log odds that it takes to be a cell where nearly all barcodes are empty

# Doublets
DOUBLET_RATE = 0.15  # high, since a loaded lane has that many and a false alarm costs only an Unknown
DOUBLET_NEIGHBOURS = 20
DOUBLET_DEPTH = 2.0  # the weight of the number of genes, beside each direction that parts the types

# Marker lists. Levels are counts per 10,000.
SMOOTHING_ROUNDS = 5  # of averaging over each cell's neighbours
MARKER_BACKGROUND = 0.2  # a level that is as good as none,
AMBIENT_SHARE = 0.01  # with this share of the gene's highest level added
MARKER_LEVEL = 2.0  # a marker that is nowhere above this counts half
SILENT_WEIGHT = 0.25  # what a marker that is nowhere expressed counts against its list
PLAIN_FIT = 0.5  # of the cells that show a marker's usual level
FIT_LINE = 0.4  # a cell that no list fits this well is Unknown
SEED_MARGIN = 0.07  # the lead over the next list that it takes to be trained on
FEWEST_SEEDS = 4
SEED_CONTRAST = 1.5  # the log fold changes by which two lists' seeds must differ in their markers, added up

# Suggesting a reference
N_GROUPS = 30  # that the query is cut into
COMPARED_GENES = 1000
UNUSED_TYPES_WEIGHT = 0.3  # of finding the reference's types in the query, beside finding the query's groups in it
