// Rates and latencies, from the differences between the service's running counts.

const KEPT_MS = 30 * 60_000;
const WINDOW_MS = 60_000;

// Outside any page, so that the plots survive a visit elsewhere.
const samples = [];

/** Takes the latest counts. Gives a sample for each reading, with figures for the minute before it. */
export function recordTraffic(traffic, time = Date.now()) {
  const hasRestarted = traffic.requests < samples.at(-1)?.traffic.requests;
  const run = (samples.at(-1)?.run ?? 0) + hasRestarted;
  const earlier = samples.find((sample) => sample.run === run && sample.time >= time - WINDOW_MS);
  samples.push({ time, traffic, run, ...(earlier && between(earlier, { time, traffic })) });
  while (samples[0].time < time - KEPT_MS) samples.shift();
  return samples;
}

/** In milliseconds, interpolated within a bucket as Prometheus does. Null with no requests. */
export function quantile(share, buckets, total) {
  if (!total || !buckets.length) return null;
  let [lowerS, below] = [0, 0];
  for (const [upperS, within] of buckets) {
    if (within >= share * total) {
      return 1000 * (lowerS + ((upperS - lowerS) * (share * total - below)) / (within - below));
    }
    [lowerS, below] = [upperS, within];
  }
  return 1000 * lowerS;
}

function between(first, last) {
  const [before, after] = [first.traffic, last.traffic];
  const requests = after.requests - before.requests;
  const buckets = after.answered_within_s.map(([seconds, within], index) => [
    seconds,
    within - (before.answered_within_s[index]?.[1] ?? 0),
  ]);
  return {
    perMinute: (60_000 * requests) / Math.max(last.time - first.time, 1000),
    failures: after.failures - before.failures,
    medianMs: quantile(0.5, buckets, requests),
    p95Ms: quantile(0.95, buckets, requests),
  };
}
