FUNCTION {name}(skills ARRAY<STRING>)
RETURNS TABLE (
  contractor_id STRING, rank INT, expected_rating DOUBLE, score DOUBLE, uncertainty DOUBLE, evidence DOUBLE,
  last_task_at TIMESTAMP, unknown_skills ARRAY<STRING>, skill_contracts INT, cautious_rating DOUBLE
)
COMMENT 'Rated contractors, best first: those rated in these skills, and then the others, by their cautious rating'
RETURN
  WITH asked AS (SELECT expertise.skills AS skills),
  candidates AS (SELECT * FROM {reputations}),
  {estimates},
  finished AS (
    SELECT contractor_id, {finished} FROM in_competencies LEFT JOIN in_skills USING (contractor_id) CROSS JOIN constants
    WHERE known_skills > 0 OR size(unknown_skills) = 0
  )
  SELECT contractor_id, {ranked}, uncertainty, evidence, last_task_at, unknown_skills, skill_contracts, {cautious}
  FROM finished ORDER BY rank;

FUNCTION {name}(post_id STRING)
RETURNS TABLE (
  contractor_id STRING, rank INT, expected_rating DOUBLE, score DOUBLE, evidence DOUBLE, probability DOUBLE,
  skill_contracts INT, cautious_rating DOUBLE, unknown_skills ARRAY<STRING>
)
COMMENT 'The bidders on a post, in the order of expertise() for its skills, with their chance of being hired'
RETURN
  WITH asked AS (SELECT p.skills FROM {pools} p WHERE p.post_id = shortlist.post_id),
  bidders AS (SELECT b.contractor_id, b.probability FROM {bid_scores} b WHERE b.post_id = shortlist.post_id),
  candidates AS (SELECT /*+ BROADCAST(bidders) */ * FROM {reputations} LEFT SEMI JOIN bidders USING (contractor_id)),
  {estimates},
  finished AS (
    SELECT contractor_id, probability, {finished} FROM bidders
    LEFT JOIN in_competencies USING (contractor_id) LEFT JOIN in_skills USING (contractor_id) CROSS JOIN constants
  )
  SELECT contractor_id, {ranked}, evidence, probability, skill_contracts, {cautious}, unknown_skills FROM finished
  UNION ALL {unknown_post}
  ORDER BY rank
