-- uuid
SELECT t::uuid::text FROM (VALUES ('A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'), ('{a0eebc99-9c0b4ef8-bb6d6bb9-bd380a11}'), ('a0eebc999c0b4ef8bb6d6bb9bd380a11'), ('a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11'), (NULL)) v(t)
SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid = 'A0EEBC999C0B4EF8BB6D6BB9BD380A11', 'B0eebc999c0b4ef8bb6d6bb9bd380a11'::uuid > 'a0eebc999c0b4ef8bb6d6bb9bd380a11'
SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1'::uuid
SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11-'::uuid
SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a110000'::uuid
SELECT 'a0-eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid
SELECT '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid
SELECT ' a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid
SELECT 'g0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid
SELECT count(DISTINCT gen_random_uuid()), min(length(gen_random_uuid()::text)) FROM generate_series(1, 100)
SELECT gen_random_uuid() = gen_random_uuid(), substr(gen_random_uuid()::text, 15, 1)

-- inet: text forms
SELECT t::inet, t::inet::text, host(t::inet), masklen(t::inet), family(t::inet) FROM (VALUES ('10.0.0.1'), ('10.0.0.1/32'), ('10.0.0.1/08'), ('10/8'), ('10.1/23'), ('010.001.0.1'), ('10.0.0.1.'), ('0.0.0.0/0'), (NULL)) v(t)
SELECT t::inet, t::inet::text, host(t::inet), masklen(t::inet), family(t::inet) FROM (VALUES ('::'), ('::1/128'), ('2001:0DB8:0:0::1/64'), ('::1.2.3.4'), ('::0.0.1.2'), ('::ffff:102:304'), ('1:0:1:1:1:1:1:1'), ('1:0:0:1:0:0:1:1'), ('::/0')) v(t)
SELECT ARRAY['10.0.0.1'::inet]::text, ARRAY['10.0.0.1'::inet]::text[], concat('10.0.0.1'::inet)
SELECT '10.1'::inet
SELECT '10.1/24'::inet
SELECT '10.0.0.256'::inet
SELECT '10.0.0.1/33'::inet
SELECT '10.0.0.1/'::inet
SELECT '1.2.3.4.5'::inet
SELECT ' 10.0.0.1'::inet
SELECT '::1/129'::inet
SELECT '::1/08'::inet
SELECT ''::inet

-- inet: order and containment
SELECT a, rank() OVER (ORDER BY a) FROM unnest('{10.0.0.1/8,10.0.0.0/16,10.0.0.0/8,9.0.0.0,10.0.0.0/7,::1,11.0.0.0/7,0.0.0.0/0,NULL}'::inet[]) a
SELECT a, b, a << b, a <<= b, a >> b, a >>= b, a && b, a < b, a = b FROM unnest('{10.1.2.3,10.1.0.0/16,10.9.9.9/8,10.0.0.0/8,0.0.0.0/0,::/0,::1,NULL}'::inet[]) a, unnest('{10.0.0.0/8,10.1.2.3,::/0}'::inet[]) b
SELECT greatest('9.0.0.1'::inet, '10.0.0.1'), '10.0.0.1/32'::inet = ANY('{10.0.0.1}')
