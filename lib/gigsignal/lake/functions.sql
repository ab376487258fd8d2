FUNCTION {name}(skills ARRAY<STRING>)
RETURNS TABLE (
  contractor_id STRING, rank INT, expected_rating DOUBLE, score DOUBLE, uncertainty DOUBLE, evidence DOUBLE,
  last_task_at TIMESTAMP, unknown_skills ARRAY<STRING>
)
COMMENT 'Rated contractors, best first by the rating to expect from them on a task with these skills'
RETURN
  WITH asked AS (SELECT expertise.skills AS skills),
  {mixture},
  estimates AS (
    SELECT r.contractor_id, sum(m.weight * r.expected_rating) AS expertise, sum(m.weight * r.uncertainty) AS uncertainty,
      sum(m.weight * r.evidence) AS evidence, max(r.last_task_at) AS last_task_at, m.unknown_skills, {constants}
    FROM {reputations} r JOIN mixture m USING (competency_id)
    GROUP BY r.contractor_id, m.unknown_skills
  )
  SELECT contractor_id, {ranking}, uncertainty, evidence, last_task_at, unknown_skills
  FROM estimates ORDER BY rank;

FUNCTION {name}(post_id STRING)
RETURNS TABLE (
  contractor_id STRING, rank INT, expected_rating DOUBLE, score DOUBLE, evidence DOUBLE, probability DOUBLE
)
COMMENT 'The bidders on a post, best first by the rating to expect from them, with their chance of being hired'
RETURN
  WITH asked AS (SELECT p.skills FROM {pools} p WHERE p.post_id = shortlist.post_id),
  {mixture},
  estimates AS (
    SELECT b.contractor_id, max(b.probability) AS probability,
      sum(m.weight * coalesce(r.expected_rating, m.entry_rating)) AS expertise,
      coalesce(sum(m.weight * r.evidence), 0) AS evidence, {constants}
    FROM {bid_scores} b
    LEFT JOIN mixture m ON TRUE
    LEFT JOIN {reputations} r ON r.contractor_id = b.contractor_id AND r.competency_id = m.competency_id
    WHERE b.post_id = shortlist.post_id
    GROUP BY b.contractor_id
  )
  SELECT contractor_id, {ranking}, evidence, probability
  FROM estimates ORDER BY rank
