# Freelancer.com API objects, one per line of projects.jsonl, bids.jsonl, users.jsonl and reviews.jsonl in --input.
# A user's `reputation` is left out on purpose: it dates from the crawl, so it already contains the hire.
inputs:
  posts:
    also_named: projects
    json_schema: >-
      id STRING, owner_id STRING, time_submitted STRING, type STRING,
      budget STRUCT<minimum: STRING, maximum: STRING>, currency STRUCT<code: STRING, exchange_rate: STRING>,
      jobs ARRAY<STRUCT<name: STRING, category: STRUCT<name: STRING>>>
    columns:
      post_id: id
      employer_id: owner_id
      employer_country: (SELECT max(u.location.country.code) FROM input_contractors u WHERE u.id = posts.owner_id)
      # The commonest category of its skills. Of those that tie, the first in the alphabet.
      category: >-
        array_min(transform(array_compact(jobs.category.name), one ->
        named_struct('rarity', -size(filter(jobs.category.name, other -> other = one)), 'name', one))).name
      posted_at: time_submitted
      skills: jobs.name
      budget_min: budget.minimum
      budget_max: budget.maximum
      price_type: type
      currency: currency.code
      exchange_rate: currency.exchange_rate
  bids:
    json_schema: >-
      project_id STRING, bidder_id STRING, amount STRING, period STRING, time_submitted STRING,
      retracted STRING, award_status STRING
    columns:
      post_id: project_id
      contractor_id: bidder_id
      hired: award_status <=> 'awarded'
      bid_at: time_submitted
      price: amount
      period_days: period
      withdrawn: retracted
  contractors:
    also_named: users
    json_schema: >-
      id STRING, location STRUCT<country: STRUCT<code: STRING>>, jobs ARRAY<STRUCT<name: STRING>>,
      membership_package STRUCT<name: STRING>,
      status STRUCT<payment_verified: BOOLEAN, email_verified: BOOLEAN, phone_verified: BOOLEAN,
      facebook_connected: BOOLEAN, deposit_made: BOOLEAN, profile_complete: BOOLEAN>
    columns:
      contractor_id: id
      country: location.country.code
      skills: jobs.name
      membership: membership_package.name
      verification: >-
        if(status IS NULL, NULL, size(filter(array(status.payment_verified, status.email_verified,
        status.phone_verified, status.facebook_connected, status.deposit_made, status.profile_complete),
        passed -> passed)) / 6)
  contracts:
    also_named: reviews
    json_schema: >-
      project_id STRING, to_user_id STRING, time_submitted STRING, rating STRING, paid_amount STRING,
      review_project_status STRING, role STRING, review_context STRUCT<review_type: STRING, context_id: STRING>,
      rating_details STRUCT<on_time: STRING, on_budget: STRING, on_time_display: STRING, on_budget_display: STRING,
      category_ratings: STRUCT<communication: STRING, expertise: STRING, hire_again: STRING, professionalism: STRING,
      quality: STRING>>
    # Freelancers review employers too, and contests have reviews of their own. Neither is a contract.
    where: >-
      lower(coalesce(role, 'freelancer')) = 'freelancer'
      AND lower(coalesce(review_context.review_type, 'project')) = 'project'
    columns:
      post_id: coalesce(project_id, review_context.context_id)
      contractor_id: to_user_id
      ended_at: time_submitted
      amount: paid_amount
      completed: review_project_status = 'complete'
      # For hourly work the display is a percentage, which is neither yes nor no.
      on_time: coalesce(rating_details.on_time, decode(lower(rating_details.on_time_display), 'yes', '1', 'no', '0'))
      on_budget: >-
        coalesce(rating_details.on_budget, decode(lower(rating_details.on_budget_display), 'yes', '1', 'no', '0'))
      communication: rating_details.category_ratings.communication
      expertise: rating_details.category_ratings.expertise
      rehiring: rating_details.category_ratings.hire_again
      professionalism: rating_details.category_ratings.professionalism
      quality: rating_details.category_ratings.quality
