# One machine, with files whose columns have names of their own. Copy this, and edit it to fit yours.
input: data
output: output
inputs:
  posts:
    also_named: jobs
    columns: {post_id: job_id, skills: tags}
  bids:
    also_named: applications
    columns: {post_id: job_id, contractor_id: freelancer_id, hired: "status = 'awarded'"}
  contracts:
    also_named: reviews
    columns: {post_id: job_id, contractor_id: freelancer_id, ended_at: closed_on, rating: stars}
ratings:
  scale: [1, 5]
spark:
  driver.memory: 4g
