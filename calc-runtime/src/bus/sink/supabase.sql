-- The table that a `supabase` sink of CALC inserts into. Run this once in the SQL editor.
create table if not exists public.calc_events (
  event_id  text primary key,  -- a repeated insert is ignored
  type      text not null,
  source    text not null,
  stored_at timestamptz not null,
  payload   jsonb,
  fields    jsonb              -- a published event's further fields; null in the store's own
);

create index if not exists calc_events_by_type on public.calc_events (type, stored_at);

-- With no policy, only the secret key can read or write it.
alter table public.calc_events enable row level security;
grant select, insert on public.calc_events to service_role;
