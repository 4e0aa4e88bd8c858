"""A Go order service, discussed in Chinese. Its migration was cut off by a crash."""

from ..calls import bash, edit, read, todos, write
from ..script import DAY, HOUR, Script

_CWD = "/home/dev/订单服务"
_PLAN = ("确认表的大小和时间范围", "建按月分区的新表", "回填历史订单", "核对行数后切换")
_STOCK = """
    package stock

    // Get 先查缓存，未命中时回源数据库。
    func (s *Service) Get(ctx context.Context, sku string) (int, error) {
        if n, err := s.cache.Get(ctx, key(sku)).Int(); err == nil {
            return n, nil
        }
        n, err := s.repo.Count(ctx, sku)
        if err != nil {
            return 0, err
        }
        s.cache.Set(ctx, key(sku), n, 10*time.Minute)
        return n, nil
    }
"""


def sessions(now: int) -> list[Script]:
    return [_idempotency(now - 17 * DAY), _stampede(now - 27 * HOUR), _migration(now - 3 * HOUR)]


def _migration(start: int) -> Script:
    s = Script("把订单表迁移到按月分区", _CWD, start, "deepseek-v4-pro")
    s.ask("orders 表太大了，按时间查询越来越慢。先在预发环境把它改成按月分区，不要停服。")
    s.step(
        todos(_PLAN, done=0),
        bash(
            'psql staging -c "SELECT count(*), min(created_at)::date FROM orders"',
            "查看订单表的规模",
            """
              count   |    min
            ----------+------------
             41873206 | 2023-03-14
            (1 row)
            """,
            seconds=8.7,
        ),
        think="""
            PostgreSQL 不能把普通表原地改成分区表，只能建新表、回填、再切换。不停服就需要触发器
            同步增量。先看数据量，再决定每批回填多少。
        """,
        say="先确认数据量，再定回填的批次大小。",
    )
    s.step(
        write(
            "migrations/0042_partition_orders.sql",
            """
            -- 分区键必须包含在主键里
            CREATE TABLE orders_new (
                LIKE orders INCLUDING DEFAULTS,
                PRIMARY KEY (id, created_at)
            ) PARTITION BY RANGE (created_at);

            SELECT create_monthly_partitions('orders_new', '2023-03-01', now() + '3 months');

            CREATE TRIGGER mirror AFTER INSERT OR UPDATE OR DELETE ON orders
                FOR EACH ROW EXECUTE FUNCTION mirror_into('orders_new');
            """,
        ),
        todos(_PLAN, done=1),
        say="约 4187 万行。方案是**新表 + 触发器双写 + 分批回填**，最后在一个短事务里改名。",
    )
    calls = (
        bash(
            "psql staging -1 -f migrations/0042_partition_orders.sql",
            "建分区表和双写触发器",
            "CREATE TABLE\nSELECT 1\nCREATE TRIGGER",
            seconds=2.3,
        ),
        bash("go run ./cmd/backfill --db staging --into orders_new --batch 50000", "回填历史订单"),
        bash("go run ./cmd/cutover --db staging --verify orders orders_new", "核对行数并切换"),
    )
    ids = s.reply(
        *calls,
        think="回填不是幂等的，中途失败后要从最大的 id 续跑，否则会主键冲突。三步必须按顺序来。",
        say="依次执行：建表、回填、核对后切换。回填大约需要二十分钟。",
    )
    s.finish(ids[0], calls[0], s.start(ids[0], calls[0]))
    s.start(ids[1], calls[1])
    s.wait(412)
    s.queue("等一下，切换之前先别删旧表，财务月底对账还要用。")
    return s


def _stampede(start: int) -> Script:
    s = Script("排查秒杀时的库存缓存击穿", _CWD, start)
    s.ask("昨晚秒杀时数据库CPU每隔十分钟就飙到100%，库存接口大量超时。帮我查一下是不是缓存的问题。")
    s.retry(429, "RATE_LIMIT", "Rate limit reached; retry in 2 s")
    s.step(
        read("internal/stock/service.go", _STOCK),
        think="每隔十分钟一次，周期太整齐了，很像固定的过期时间。先看库存是怎么读缓存的。",
        say="周期这么规律，多半和缓存的过期时间有关。我先看读取库存的代码。",
    )
    s.step(
        bash(
            "go test ./internal/stock -run TestHotKey -count=1",
            "用 500 个并发请求复现",
            """
            «red:--- FAIL: TestHotKey (1.92s)»
                service_test.go:58: 缓存过期后回源 «bold:487» 次，期望最多 1 次
            «red:FAIL»    orders/internal/stock    2.104s
            """,
            seconds=3.4,
            exit_code=1,
        ),
        think="TTL 正好十分钟，而且未命中时没有任何合并。热点 key 一过期，所有请求同时回源。",
    )
    s.step(
        edit(
            "internal/stock/service.go",
            """
            -    n, err := s.repo.Count(ctx, sku)
            +    // 同一个 SKU 的并发回源合并成一次查询
            +    v, err, _ := s.group.Do(sku, func() (any, error) {
            +        return s.repo.Count(context.WithoutCancel(ctx), sku)
            +    })
                 if err != nil {
                     return 0, err
                 }
            -    s.cache.Set(ctx, key(sku), n, 10*time.Minute)
            +    n := v.(int)
            +    s.cache.Set(ctx, key(sku), n, 10*time.Minute+rand.N(2*time.Minute))
                 return n, nil
            """,
        ),
        bash(
            "go test -race ./internal/stock && make load-test",
            "跑测试和压测",
            """
            «green:ok»      orders/internal/stock    3.871s
            before   queries 487   p99 «red:2340ms»   timeouts 6.2%
            after    queries   1   p99 «green:38ms»     timeouts 0.0%
            """,
            seconds=41,
        ),
    )
    s.answer("""
        是**缓存击穿**。热点商品的缓存每十分钟过期一次，过期的瞬间几百个请求同时打到数据库。

        | 500 并发 | 修复前 | 修复后 |
        |---|--:|--:|
        | 回源次数 | 487 | 1 |
        | p99 延迟 | 2340 ms | 38 ms |
        | 超时比例 | 6.2% | 0% |

        改了两处：

        1. 用 `singleflight` 合并同一个 SKU 的并发回源。
        2. 给过期时间加上随机抖动，避免一批 key 同时失效。
    """)
    s.ask("我们有八个实例，singleflight 只在进程内生效吧？需要上分布式锁吗？", after=190)
    s.answer(
        """
        不需要。八个实例最多同时回源 **8 次**，数据库完全扛得住；分布式锁反而多了一次网络往返，
        还要处理持锁进程崩溃的情况。等实例数上百，再考虑在过期前异步刷新缓存。
        """,
        think="上限就是实例数。8 次查询可以忽略，不值得为此引入锁超时和死锁的风险。",
    )
    return s


def _idempotency(start: int) -> Script:
    s = Script("下单接口的幂等键怎么设计", _CWD, start)
    s.ask("客户端超时重试会重复下单。幂等键应该放Redis还是数据库？")
    s.answer(
        """
        放**数据库**，并且和订单写在同一个事务里。放在 Redis 的话，两次写入之间一旦崩溃，
        要么重复下单，要么永远下不了单。

        ```sql
        INSERT INTO order_requests (user_id, idempotency_key, body_hash)
        VALUES ($1, $2, $3)
        ON CONFLICT DO NOTHING;
        ```

        - 插入成功：继续创建订单。
        - 冲突且 `body_hash` 相同：是重试，返回第一次的结果。
        - 冲突但 `body_hash` 不同：客户端用错了键，返回 `422`。

        > 键由客户端在打开结算页时生成，而不是在点击按钮时。
        """,
        think="关键在原子性：记录键和创建订单必须同时成功或同时失败，只有同一个事务能保证。",
    )
    return s
