/** A cache of the values that were kept last. */
export class LruCache<Value> {
  private readonly values = new Map<string, Value>();

  constructor(private readonly capacity: number) {}

  get(key: string): Value | undefined {
    return this.values.get(key);
  }

  keep(key: string, value: Value): Value {
    this.values.delete(key);
    this.values.set(key, value);
    const [oldest = key] = this.values.keys();
    if (this.values.size > this.capacity) this.values.delete(oldest);
    return value;
  }
}
